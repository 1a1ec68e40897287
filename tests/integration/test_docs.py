"""The manual says what the product does."""

import re
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from rundebug import __version__
from rundebug.cli import MODULES
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def without_ids(text):
    return re.sub(r"\b[0-9a-f]{8}\b", "ID", text)


def links(page):
    for block in MarkdownIt().parse(page.read_text()):
        for token in block.children or ():
            target = token.attrs.get("href") or token.attrs.get("src")
            if target and "://" not in target:
                yield target


def anchors(page):
    """Those that GitHub gives the page's headings."""
    tokens = MarkdownIt().parse(page.read_text())
    titles = [
        tokens[at + 1].content for at, each in enumerate(tokens) if each.type == "heading_open"
    ]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def resolves(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_the_readme_shows_the_real_output_of_the_demo(tmp_path):
    demo = [sys.executable, ROOT / "examples/demo.py", tmp_path]
    printed = subprocess.run(demo, capture_output=True, text=True, check=True).stdout
    screens = re.findall(r"```\n(\$ rundebug .*?)```", (ROOT / "README.md").read_text(), re.DOTALL)

    assert [screen.split()[2] for screen in screens] == ["explain", "audit", "blame"]
    for part in (part for screen in screens for part in screen.split("...\n")):
        assert without_ids(part) in without_ids(printed)
    assert (tmp_path / "report.html").exists()


def test_every_command_is_in_the_manual():
    manual = (ROOT / "docs" / "cli.md").read_text()
    assert [name for name in MODULES if f"`{name}" not in manual] == []


def test_the_changelog_has_this_version():
    assert f"\n## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading_that_exist(page):
    assert [link for link in links(page) if not resolves(link, page)] == []
