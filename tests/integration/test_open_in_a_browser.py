"""The main paths of `open` in Chromium. test_page_in_firefox.py runs them again.

So they use only the methods that `FirefoxPage` has too. A script error fails a test, and in
Chromium so does anything that the page's policy had to block.
"""

import json
import os
import queue
import time
from contextlib import contextmanager

import pytest

from rundebug.lanes.web.server import browser_at
from rundebug.workbench import Workbench
from support.browser import CHROMIUM, chromium
from support.firefox import firefox
from support.histories import agent, bash, needs_bundler, person
from support.repositories import Repo
from support.runs import prompt, reply, shell, write_trace
from support.served import HOSTILE, served, went_wrong

IN_FIREFOX = os.environ.get("PAGE_BROWSER") == "firefox"
pytestmark = pytest.mark.skipif(not (IN_FIREFOX or CHROMIUM), reason="no chromium on PATH")

HOSTILE_FILE = "src/<img src=x onerror=alert(1)>.py"
IN_SIGHT = """(() => {
    const top = document.querySelector(":target")?.getBoundingClientRect().top;
    return top >= 0 && top < innerHeight;
})()"""


@pytest.fixture(scope="module")
def browser():
    with firefox() if IN_FIREFOX else chromium() as started:
        if IN_FIREFOX:
            yield started
            return
        page = started.new_page(color_scheme="dark")
        page.errors = []
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("console", lambda said: said.type == "error" and page.errors.append(said.text))
        yield page


@pytest.fixture
def page(browser):
    browser.errors.clear()
    browser.set_viewport_size({"width": 1200, "height": 800})
    yield browser
    assert not browser.errors


@pytest.fixture
def repo(home, tmp_path):
    repo = Repo(home, tmp_path / "shop")
    repo.commit({"README.md": "A shop.\n"})
    repo.switch("vat", "-c")
    return repo


@contextmanager
def serving(page, folder, *words):
    with served(folder, *words, "--no-browser") as server:
        yield server
        page.goto("about:blank")  # or a late request for the icon would find no server


def until(page, expression):
    """Its first true value, which may have to wait for the next page."""
    deadline = time.monotonic() + 60
    while True:
        try:
            if found := page.evaluate(f"document.readyState === 'complete' && ({expression})"):
                return found
        except Exception:  # the page went while it was asked
            if time.monotonic() > deadline:
                raise
        assert time.monotonic() < deadline, expression
        time.sleep(0.05)


def has(page, selector, count=1):
    until(page, f"document.querySelectorAll({json.dumps(selector)}).length === {count}")


def tab_to(page, selector):
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate(f"document.activeElement.matches({json.dumps(selector)})"):
            return
    pytest.fail(f"Tab does not reach {selector}")


def test_from_the_overview_to_a_step_and_back_by_keyboard(page, repo, monkeypatch):
    for parts in (went_wrong(), needs_bundler()):
        repo.session(*parts)
    with serving(page, repo.root) as server:
        opened = queue.Queue()
        monkeypatch.setattr("webbrowser.open", opened.put)
        with browser_at(server.address):
            page.goto(opened.get(timeout=60))
            has(page, ".title", 2)
        for key in [*"/rounding", "Enter"]:
            page.keyboard.press(key)
        has(page, ".title")
        tab_to(page, ".match")
        page.keyboard.press("Enter")
        has(page, "#step-1.current[open]")
        until(page, IN_SIGHT)
        page.evaluate("history.back()")
        until(page, "document.querySelector('.filters [name=q]')?.value === 'rounding'")
        page.evaluate("history.back()")
        has(page, ".title", 2)
        tab_to(page, "#project summary")
        for key in ("Enter", "Tab", "Enter"):
            page.keyboard.press(key)
        until(page, "document.querySelector('h1').innerText === 'All projects'")
        assert page.evaluate("document.cookie + localStorage.length") == "0"


def test_a_lesson_is_copied_and_an_incident_dismissed(page, repo):
    for parts in (went_wrong(), *(needs_bundler() for _ in range(3))):
        repo.session(*parts)
    with serving(page, repo.root) as server:
        page.goto(server.address)
        lesson = page.evaluate("document.querySelector('.paste pre').textContent")
        page.click(".copy")
        until(page, "document.querySelector('.copy').textContent === 'Copied'")
        page.click("input[name=q]")
        page.keyboard.press("Control+v")
        assert until(page, "document.querySelector('input[name=q]').value") == lesson

        page.click(".bars svg.failed rect:not(.reach)")
        has(page, ".title")
        page.click(".trouble")
        has(page, "#step-3.current")
        page.click(".site input[name=q]")
        page.keyboard.press("j")  # one of the report's keys
        assert page.evaluate("document.activeElement.value") == "j"
        page.click(".incident .dismiss button")
        has(page, "#dismissed")
        has(page, ".incident", 0)
        page.click("#dismissed button")
        has(page, ".incident")


def test_every_page_fits_a_phone_is_dark_and_keeps_hostile_text_as_text(page, repo):
    text = f"{HOSTILE} {'unbroken' * 40}"
    table = "| a | b |\n|:-:|--:|\n| " + "wide" * 50 + " | 2 |"
    written = repo.write(HOSTILE_FILE, f"print({text!r})\nprint('done with it')\n")
    repo.session(person(text), written, bash(f"echo {text!r}"), agent(f"Done. {text}\n\n{table}"))
    page.set_viewport_size({"width": 390, "height": 800})
    with serving(page, repo.root) as server:
        file = f"file?path={HOSTILE_FILE}&line=1"
        for name in ("", "sessions?q=onerror", "session?id=last", "audit", "files", file):
            page.goto(server.address + name)
            assert "onerror" in page.evaluate("document.body.innerText"), name
            assert not page.evaluate(
                "document.querySelector('main :is(img, script, [href*=\":\"])')"
            )
            assert page.evaluate("document.title") != "taken"
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
            if not IN_FIREFOX:
                colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
                assert all(int(part) < 50 for part in colour[4:-1].split(","))


def test_a_link_reaches_the_end_of_ten_thousand_steps(page, tmp_path):
    turn = [prompt("Build it."), *[shell("make")] * 98, reply("It is **built**.")]
    Workbench().import_file(write_trace(tmp_path / "long.jsonl", *turn * 100), keep="excerpts")
    with serving(page, tmp_path, "last") as server:
        page.goto(f"{server.address}#step-9999")
        has(page, "#step-9999.current")
        until(page, IN_SIGHT)
        page.keyboard.press("j")
        has(page, "#step-10000.current")
        has(page, ".exchange strong", 100)
