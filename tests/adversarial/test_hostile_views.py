"""Trace text stays text in the report, in a Mermaid chart and on the screen."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rundebug.core.render.exports import markdown, mermaid
from rundebug.core.render.exports.markdown import prose
from rundebug.core.render.report import Report
from support.filled import filled_with

HOSTILE = [
    "# Heading\n\n## Another\nSetext\n======",
    "[click](https://evil.example/x) ![pixel](//evil.example/p.png) [ref]\n\n[ref]: http://e.example",
    "<script>alert(1)</script><img src=x onerror=alert(1)> <!-- hide --> <https://evil.example>",
    "see www.evil.com, evil.com/path, setup.py, a@evil.com, mailto:a@evil.com or пример.рф",
    "```\n# out of the fence\n````\n~~~\n<b>x</b>",
    "``````\n# out of a longer fence",
    "`a` ``b`` ` [x](http://evil.example) `",
    "\\`[x](http://evil.example)\\` trailing\\",
    "| a | b |\n|---|---|\n| 1 | 2 |",
    "~~gone~~ **bold** _slanted_ &lt;b&gt; &#35;",
    "- item",
    "1. item",
    "> quote",
    "---",
    "    indented\r# after a carriage return\u2028# after a separator",
    '"]; click s1 href "javascript:alert(1)"\n%%{init: {"securityLevel": "loose"}}%%\nend',
    "direction LR style s1 fill:#f00; fa:fa-bomb $$x$$ #quot; @{ img: 'http://evil.example' }",
    "[bold red]x[/] [link=http://evil.example]y[/link] [/nothing] :smile:",
]
PIECES = [*"`*_~[]()<>!#|\\&;:/.@-+=\"' \n1a", "```", "http://", "www.", ".com", "b>", "1.", "é"]
markup = st.lists(st.sampled_from(PIECES), min_size=1, max_size=14).map("".join)
parser = MarkdownIt("gfm-like")  # with HTML, tables, strikethrough and links from bare addresses


def structure(report):
    """Every element of a document but its text and code."""
    tokens = [inner for token in parser.parse(report) for inner in (token, *(token.children or ()))]
    return [(t.type, t.tag) for t in tokens if t.type not in ("text", "code_inline", "softbreak")]


PLAIN = structure(markdown.render(Report(*filled_with("plain"))))


def test_the_report_itself_has_no_link_image_or_html():
    assert not [kind for kind, _ in PLAIN if re.match("link|image|html", kind)]


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_in_every_field_adds_nothing_to_the_report(text):
    assert structure(markdown.render(Report(*filled_with(text)))) == PLAIN


@given(markup.filter(str.strip))
def test_no_mix_of_markup_adds_anything_to_the_report(text):
    assert structure(markdown.render(Report(*filled_with(text)))) == PLAIN


@settings(max_examples=400)
@given(markup.filter(str.strip))
def test_prose_renders_as_the_same_characters(text):
    _, inline, _ = parser.parse(prose(text))
    assert {token.type for token in inline.children} <= {"text", "code_inline"}
    shown = "".join(token.content for token in inline.children)
    assert re.sub(r"[`\s]", "", shown) == re.sub(r"[`\s]", "", text)


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_stays_inside_its_mermaid_label(text):
    chart = mermaid.render(Report(*filled_with(text)))
    label = re.compile(r'"(?:[\w ,./\'=?+·…-]|#\d+;|<br>)*"')
    assert label.sub("", chart) == label.sub("", mermaid.render(Report(*filled_with("plain"))))
    assert "direction" not in chart
