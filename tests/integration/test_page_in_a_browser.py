"""The page in a real Chromium. Every test also fails on a request, a dialog or an error."""

import re

import pytest
from msgspec.structs import replace

from rundebug.core.model import Edit
from rundebug.core.render.html import render
from rundebug.core.render.report import Report
from support import HERMES, histories
from support.browser import CHROMIUM, chromium
from support.filled import filled_with
from support.pages import citing, long_run
from support.runs import run_of, shell

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")

HOSTILE = [
    "</pre></title></style></script></svg><script>alert(1)</script><img src=x onerror=alert(1)>",
    '" onfocus="alert(1)" autofocus id="search" x=\'\' onclick=\'alert(1)\'',
    '<!--<script> <![CDATA[ <plaintext> <meta http-equiv="refresh" content="0;url=other.html">',
    "{{ 7 * 7 }} {% raw %} ${alert(1)} &lt;b&gt; &#60; javascript:alert(1) url(other.css) @import",
    "W" * 400,
]
ELEMENTS = "[...document.all].map((e) => [e.tagName, e.id, ...e.getAttributeNames()].join())"
SIDEWAYS = "document.documentElement.scrollWidth > innerWidth"
# True only if nothing, such as the toolbar, covers the element's first line.
IN_SIGHT = """(element) => {
    const {x, y} = element.getClientRects()[0];
    return element.contains(document.elementFromPoint(x + 5, y + 5));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def trouble():
    seen = []
    yield seen
    assert not seen


@pytest.fixture
def visit(browser, tmp_path, trouble):
    path = tmp_path / "page.html"

    def visit(html, fragment="", **options):
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        page.on("request", lambda sent: sent.url == path.as_uri() or trouble.append(sent.url))
        for event in ("console", "dialog", "pageerror"):
            page.on(event, lambda what: trouble.append(str(what)))
        page.goto(path.as_uri() + fragment)
        return page

    yield visit
    for context in browser.contexts:
        context.close()


@pytest.fixture
def report(cli):
    def export(name="false_success", keep="full"):
        cli("import", HERMES / f"{name}.jsonl", "--keep", keep)
        return cli("export", "last", "--as", "html", "--out", "-").stdout

    return export


def filled(text):
    run, diagnosis = filled_with(text)
    return render(Report(replace(run, edits={2: (Edit(text, text, "new " + text),)}), diagnosis))


def shown(page):
    return [int(number) for number in page.locator(".step:visible > summary > b").all_inner_texts()]


def after(page, *keys):
    visited = []
    for key in keys:
        page.keyboard.press(key)
        visited.append(int(page.locator(".current > summary > b").inner_text()))
    return visited


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_in_every_field_stays_text(visit, text):
    page = visit(filled(text), viewport={"width": 360, "height": 700})
    assert page.evaluate(ELEMENTS) == visit(filled("plain")).evaluate(ELEMENTS)
    assert page.locator("h1").text_content() == text
    page.locator(".citation").first.click()
    page.fill("#search", text)
    assert page.locator("mark:target").text_content() == text
    assert shown(page) == [1, 2, 3, 4, 5]
    assert not page.evaluate(SIDEWAYS)


def test_the_policy_would_stop_markup_that_got_through(visit, trouble):
    smuggled = "<script>document.title = 'ran'</script><style>h1 {display: none}</style>"
    smuggled += "<img src='other.png' onerror='document.title = 1'>"
    page = visit(filled("plain").replace("<main>", f"<main>{smuggled}"))
    assert page.title().startswith("Run ")
    assert page.locator("h1").is_visible()
    for directive in ("script-src", "style-src", "default-src"):
        assert any(directive in message for message in trouble)
    page.close()
    trouble.clear()


def test_the_first_screen_names_every_turn_that_went_wrong(visit, cli, tmp_path):
    session = []
    for name in ("tax", "cart", "page"):
        session += [histories.person(f"Add the {name}."), histories.edit(f"{name}.py")]
        session += [histories.agent("Done."), histories.person(f"the {name} still does not work")]
        session += [histories.edit(f"{name}.py"), histories.agent("You're right, sorry.")]
    histories.store(tmp_path, session)
    html = cli("export", "last", "--as", "html", "--out", "-").stdout
    page = visit(html, viewport={"width": 1280, "height": 800})
    assert page.locator("h1").inner_text().startswith("3 of 6 turns went wrong")
    rows = page.locator("#glance .wrong")
    assert rows.locator("b").all_inner_texts() == ["Turn 1", "Turn 3", "Turn 5"]
    assert rows.last.bounding_box()["y"] < 700
    rows.last.click()
    assert page.locator(":target h3 a").inner_text() == "Turn 5"


def test_it_opens_on_the_answer_and_reads_without_scripts(visit, report):
    page = visit(report(), java_script_enabled=False)
    assert page.locator(".verdict").inner_text() == "FAILED"
    assert page.locator(".citation").first.bounding_box()["y"] < 500
    assert page.locator("#search").is_hidden()
    page.locator(".citation:has-text('decisive')").first.click()
    assert "all tests pass" in page.locator("mark:target").inner_text()


@pytest.mark.parametrize("keep", ["evidence", "full"])
def test_every_citation_leads_to_its_highlighted_quote(visit, report, keep):
    page = visit(report(keep=keep))
    citations = page.locator(".citation:visible:has(q)").all()
    assert len(citations) >= 2
    for citation in citations:
        citation.click()
        step = citation.locator("b").inner_text().replace(" ", "-")
        quote = page.locator(f"#{step}.current mark:target")
        assert quote.text_content() == citation.locator("q").text_content()
        assert quote.evaluate(IN_SIGHT)
        assert (
            quote.evaluate("(mark) => getComputedStyle(mark).backgroundColor")
            == "rgb(255, 221, 102)"
        )


def test_a_citation_gets_past_filters_and_folds_however_often_it_is_followed(visit, report):
    page = visit(report())
    for _ in range(2):
        page.click("#filters [value=read]")
        page.click("#fold")
        page.locator(".citation").first.click()
        assert page.locator(".current mark:target").evaluate(IN_SIGHT)


def test_search_and_filters_combine(visit, report):
    page = visit(report())
    page.fill("#search", "PYTEST -q")
    assert (shown(page), page.inner_text("#count")) == ([5, 6, 8, 9, 10], "5 of 12 steps")
    assert page.evaluate("CSS.highlights.get('found').size") >= 4
    page.click("#filters [value=failed]")
    assert shown(page) == [5, 6, 10]
    page.fill("#search", "")
    page.click("#filters [value=edit]")
    assert shown(page) == [5, 6, 7, 9, 10]
    for absent in (".*", "Source:"):  # neither a pattern nor our own labels
        page.fill("#search", absent)
        assert shown(page) == []
    page.keyboard.press("Escape")
    assert len(shown(page)) == 12


def test_keys_step_through_the_run(visit, report):
    page = visit(report())
    assert after(page, *"jjkkffFf") == [1, 2, 1, 1, 5, 6, 5, 6]
    assert page.locator(".step[open]").count() == 1
    page.keyboard.type("/wc -l")
    assert after(page, "Enter", "Escape", "c", "C") == [11, 11, 12, 10]


def test_turns_and_subagents_fold(visit, report):
    page = visit(report("subagent_failed"))
    everything = shown(page)
    page.click(".group .group > summary")
    assert set(everything) - set(shown(page)) == {7, 8, 9, 10}
    page.click("#fold")
    assert shown(page) == []
    page.click("#unfold")
    assert shown(page) == everything == list(range(1, 14))


def test_an_edit_is_a_diff(visit, report):
    page = visit(report(), "#step-7")
    assert page.locator("#step-7 del").first.inner_text() == "- def total(lines, country):\n"
    assert "discount=0" in page.locator("#step-7 ins").first.inner_text()
    assert visit(report(keep="evidence")).locator("del, ins").count() == 0


@pytest.mark.parametrize("chart", ["#time", "#cost"])
def test_a_chart_marks_the_cited_steps_and_leads_to_any(visit, report, chart):
    page = visit(report())
    assert {"10", "12"} <= set(page.locator(f"{chart} .flags text").all_text_contents())
    fills = "(bars) => new Set(bars.map((bar) => getComputedStyle(bar).fill)).size"
    assert page.locator(f"{chart} rect").evaluate_all(fills) > 1
    page.locator(f"{chart} a[href='#step-6'] rect").last.click()
    assert page.locator("#step-6.current > dl").evaluate(IN_SIGHT)


def test_it_is_light_dark_and_always_light_on_paper(visit, report):
    def ink_is_dark():
        colour = page.evaluate("getComputedStyle(document.body).color")
        return max(map(int, re.findall(r"\d+", colour))) < 100

    page = visit(report())
    assert ink_is_dark()
    page.emulate_media(color_scheme="dark")
    assert not ink_is_dark()
    page.emulate_media(media="print")
    assert ink_is_dark()
    assert page.locator("#tools").is_hidden()
    assert page.locator("table").first.is_visible()


@pytest.mark.parametrize("turn_length", [10, 10**6])
def test_a_citation_lands_deep_in_a_long_run(visit, turn_length):
    run = long_run(2000, turn_length)
    page = visit(render(Report(run, citing(run, (1475, "compiling unit 19 of part 1475")))))
    page.click(".citation")
    page.wait_for_selector("#step-1475.current")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert page.locator("mark:target").evaluate(IN_SIGHT)
    assert after(page, "f", "f", "k") == [1500, 1600, 1599]
    assert page.locator(".current > summary").evaluate(IN_SIGHT)


def test_a_match_at_the_end_of_a_long_text_is_scrolled_to(visit):
    run = run_of(shell("make", "noise\n" * 300 + "needle"), keep="full")
    page = visit(render(Report(run, citing(run, (1, None)))))
    page.keyboard.type("/needle\n")
    assert page.locator("pre").last.evaluate("(text) => text.scrollTop") > 4000


@pytest.fixture
def history(cli, tmp_path):
    def page(*flags, flag="--offline"):
        complaint = [histories.person("it still fails. Always use pnpm."), histories.edit()]
        build = (
            histories.bash("cargo build", "error: no in acme", 1),
            histories.bash(f"cargo build {flag}"),
        )
        work = [*histories.task(*build, histories.edit()), *complaint, histories.agent("Sorry.")]
        histories.store(tmp_path, work, work, work, histories.task(), project="/srv/acme")
        assert cli("triage", "--out", tmp_path / "history.html", *flags).exit_code == 0
        return (tmp_path / "history.html").read_text()

    return page


def test_the_history_shows_its_days_lessons_and_sessions(visit, history, tmp_path):
    html = history()
    page = visit(html, viewport={"width": 360, "height": 700})
    assert page.locator("h1").inner_text() == "3 turns of 7 went wrong, in 4 sessions"
    assert [page.locator(f"#{name} rect:visible").count() for name in ("incidents", "cost")] == [
        3,
        4,
    ]
    lesson = page.locator(".lesson").first
    assert lesson.locator("pre").inner_text() == "`cargo build` fails: add `--offline`."
    assert lesson.locator(".said").all_inner_texts() == ["cargo build\nerror: no in <project>"] * 3
    assert page.locator(".sessions td").evaluate_all(
        "(all) => all.every((e) => e.scrollWidth <= e.clientWidth)"
    )
    assert "Filtered" not in html
    page.locator(".lesson a").first.click()
    assert page.locator("tr:target td").first.evaluate(IN_SIGHT)
    assert not page.evaluate(SIDEWAYS)
    assert ("acme" in html, "pnpm" in html) == (False, False)
    assert (tmp_path / "history.html").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("flags", [(), ("--with-prompts",)])
def test_the_history_says_how_it_is_filtered_and_names_the_project_on_request(history, flags):
    html = history("--project", "acme", "--harness", "claude", *flags)
    assert f"harness claude, {'project acme' if flags else 'one project'}</bdi>" in html
    assert ('id="projects"><bdi>acme<' in html, "acme" in html) == (bool(flags), bool(flags))


def test_the_history_keeps_commands_as_text_and_words_on_request(visit, history):
    page = visit(history("--with-prompts", flag="--features='<img/src=x/onerror=alert(1)>'"))
    lessons = " ".join(page.locator(".lesson pre").all_inner_texts())
    assert ("<img/src=x" in lessons, "Always use pnpm" in lessons) == (True, True)
    assert page.locator("img").count() == 0
