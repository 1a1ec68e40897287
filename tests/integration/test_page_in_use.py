"""Reading the page by mouse and keyboard, on a phone and on paper. A script error fails a test.

These run in Chromium, and test_page_in_firefox.py runs them again. So they use only the methods
that `FirefoxPage` has too.
"""

import io
import json
import os
import time

import pytest
from msgspec.structs import replace

from rundebug.core.diagnose import diagnose
from rundebug.core.model import Citation, Finding
from rundebug.core.render.html import render
from rundebug.core.render.report import Report
from support import HERMES
from support.browser import CHROMIUM, chromium
from support.firefox import firefox
from support.pages import citing, long_run
from support.runs import prompt, reply, run_of, shell, write_trace

IN_FIREFOX = os.environ.get("PAGE_BROWSER") == "firefox"
pytestmark = pytest.mark.skipif(not (IN_FIREFOX or CHROMIUM), reason="no chromium on PATH")

FOCUS_IS_IN_SIGHT = """(() => {
    const {top, bottom} = document.activeElement.getBoundingClientRect();
    const toolbar = document.getElementById("tools").getBoundingClientRect();
    return top >= toolbar.bottom - 1 && bottom <= innerHeight + 1;
})()"""


@pytest.fixture(scope="module")
def page():
    with firefox() if IN_FIREFOX else chromium() as browser:
        if IN_FIREFOX:
            yield browser
            return
        opened = browser.new_page(offline=True)
        opened.errors = []
        opened.on("pageerror", lambda error: opened.errors.append(str(error)))
        yield opened


@pytest.fixture
def visit(page, tmp_path):
    def visit(html, fragment="", width=1100):
        path = tmp_path / "page.html"
        path.write_text(html, encoding="utf-8")
        page.goto("about:blank")
        page.set_viewport_size({"width": width, "height": 700})
        page.goto(path.as_uri() + fragment)

    page.errors.clear()
    yield visit
    assert not page.errors


@pytest.fixture
def report(cli):
    def export(trace=HERMES / "false_success.jsonl", keep="full"):
        cli("import", trace, "--keep", keep)
        return cli("export", "last", "--as", "html", "--out", "-").stdout

    return export


@pytest.fixture(scope="module")
def long_report():
    """Sixty turns, all folded but two. Only a finding cites step 233."""
    run = long_run(600, 10)
    cited = Citation(233, None, 1, "", None, "compiling unit 7 of part 233")
    found = Finding("slow", "It was slow.", False, (cited,))
    return render(Report(run, replace(citing(run, (595, None)), findings=(found,))))


def each(page, selector, value="e.innerText"):
    """A value of each element that can be seen."""
    found = f"[...document.querySelectorAll({json.dumps(selector)})]"
    return page.evaluate(f"{found}.filter((e) => e.checkVisibility()).map((e) => {value})")


def shown(page):
    return [int(number) for number in each(page, ".step > summary > b", "e.textContent")]


def press(page, *keys):
    """The current step after these keys."""
    for key in keys:
        page.keyboard.press(key)
    return page.evaluate("Number(document.querySelector('.current')?.id.slice(5) ?? 0)")


def wait_for(page, condition):
    """Playwright's own way to wait needs `eval`, which the page forbids."""
    deadline = time.monotonic() + 30
    while not page.evaluate(condition):
        assert time.monotonic() < deadline, condition
        time.sleep(0.05)


def wait_for_address(page, fragment):
    wait_for(page, f"location.hash === '{fragment}'")


def printed(page):
    from pypdf import PdfReader

    sheets = PdfReader(io.BytesIO(page.pdf())).pages
    return " ".join(" ".join(sheet.extract_text() for sheet in sheets).split())


def test_the_address_follows_the_current_step_and_adds_no_history(page, visit, long_report):
    visit(long_report, "#step-441")
    entries = page.evaluate("history.length")
    page.click("#step-444 > summary")
    wait_for_address(page, "#step-444")
    assert each(page, "#step-444 .link", "e.hash") == ["#step-444"]
    assert press(page, "j", "f") == 500
    wait_for_address(page, "#step-500")
    assert page.evaluate("history.length") == entries


def test_the_address_of_a_quote_stays_until_its_step_is_left(page, visit, long_report):
    visit(long_report)
    page.click("#findings a")
    page.evaluate("new Promise((done) => setTimeout(done, 300))")
    assert page.evaluate("location.hash") == "#step-233-quote-1"
    press(page, "k")
    wait_for_address(page, "#step-232")


@pytest.mark.parametrize("keep", ["metadata", "evidence"])
def test_a_file_shows_the_steps_that_the_timeline_does(page, visit, report, cli, keep):
    visit(report(keep=keep))
    names = page.evaluate("[...document.querySelectorAll('optgroup option')].map((e) => e.text)")
    relations = set()
    for name in names:
        page.select_option("#file", label=name)
        steps = json.loads(cli("timeline", "last", "--touching", name, "--json").stdout)["steps"]
        labels = each(page, ".step > summary > span", "e.dataset.relation")
        assert list(zip(shown(page), labels, strict=True)) == [
            (step["step"], step["relation"]) for step in steps
        ]
        relations.update(labels)
    assert relations >= {"read", "changed", "depended", "reported"}


def test_a_file_in_a_step_leads_to_the_steps_that_touched_it(page, visit, report):
    visit(report(), "#step-7")
    page.click("#filters [value=edit]")
    page.click("#step-7 .files button")
    assert each(page, "#file", "e.selectedOptions[0].text") == ["invoicer/invoice.py"]
    assert {7, 12} < set(shown(page)) < set(range(2, 13))
    press(page, "Escape")
    assert (len(shown(page)), each(page, "[data-relation]")) == (12, [])


def test_a_subagent_is_red_only_if_it_ended_badly(page, visit, report):
    visit(report(HERMES / "subagent_failed.jsonl"))
    assert each(page, ".group > summary .failed") == ["ended in an error"]
    assert each(page, "#filters [value=subagent]") == ["Subagent steps 4"]
    work = [shell("make", "fatal: no", 2, agent="a"), reply("Here it is.", agent="a")]
    run = run_of(prompt(), *work, reply())
    visit(render(Report(run, diagnose(run))))
    assert each(page, ".group .group > summary .tag") == ["finished", "1 failed step"]
    assert each(page, ".group > summary .failed") == []


def test_the_header_the_filter_and_the_turn_count_the_same_failures(page, visit, report):
    visit(report())  # a pipe hides one failure from the harness
    assert each(page, ".totals dd")[0] == "12 steps (3 failed), 10 tool calls"
    assert each(page, "#filters [value=failed]") == ["Failed steps 3"]
    assert "3 failed steps" in each(page, ".group > summary .tag")


@pytest.mark.parametrize("chart", ["#time", "#cost"])
def test_a_chart_shows_the_turns_and_leads_to_each(page, visit, chart):
    run = long_run(40, 10)
    visit(render(Report(run, citing(run, (5, None)))))
    assert each(page, f"{chart} .turns text", "e.textContent") == ["1", "2", "3", "4"]
    assert each(page, f"{chart} .turns a", "e.textContent.trim()")[2].endswith("$0.10")
    page.click(f"{chart} .turns a:nth-of-type(3) rect")
    wait_for(page, "document.querySelector('#step-21.current') !== null")


@pytest.mark.parametrize(
    ("keep", "header", "row", "at_prompt", "at_call"),
    [
        ("metadata", "No text was kept", "not kept", "The text (12 characters)", "(5 characters)"),
        ("evidence", "Only commands", "not kept", "The text (12 characters)", "(5 characters)"),
        (
            "excerpts",
            "uncited replies are left out",
            "left out",
            "--with-prompts",
            "(5 characters)",
        ),
    ],
)
def test_missing_text_is_explained_on_the_first_screen_and_at_its_step(
    page, visit, report, tmp_path, keep, header, row, at_prompt, at_call
):
    trace = write_trace(tmp_path / "run.jsonl", prompt(), shell("ls", "a b c"), reply())
    visit(report(trace, keep))
    assert header in each(page, "header")[0]
    assert each(page, "#step-1 > summary > span") == [f"(12 characters, {row})"]
    for said in (at_prompt, at_call):
        press(page, "j")
        assert said in each(page, ".current dd.muted")[0]


def test_nothing_is_called_missing_where_all_text_is_kept(page, visit, report):
    visit(report())
    assert page.evaluate("document.querySelectorAll('#missing-text, dd.muted').length") == 0


@pytest.mark.parametrize("width", [1100, 750, 360])
@pytest.mark.parametrize("key", ["Shift+Tab", "k", "F"])
def test_going_backwards_stays_clear_of_the_toolbar(page, visit, long_report, key, width):
    visit(long_report, "#step-600", width)
    for _ in range(5 if key == "F" else 14):
        press(page, key)
        assert page.evaluate(FOCUS_IS_IN_SIGHT)


@pytest.mark.parametrize("width", [1100, 768, 500])
def test_a_fresh_link_puts_its_step_below_the_toolbar(page, visit, report, width):
    visit(report(), "#step-2", width)
    page.evaluate("new Promise((done) => setTimeout(done, 200))")
    heading = "document.querySelector('#step-2.current > summary')"
    assert page.evaluate(FOCUS_IS_IN_SIGHT.replace("document.activeElement", heading))


def test_a_linked_step_stays_in_sight_while_those_above_it_are_laid_out(page, visit, long_report):
    visit(long_report)
    page.evaluate("""new Promise((done) => {
        document.documentElement.style.overflowAnchor = "none";
        addEventListener("hashchange", () => {
            document.getElementById("step-301").style.height = "2000px";
            requestAnimationFrame(() => requestAnimationFrame(done));
        });
        location.hash = "#step-305";
    })""")
    assert page.evaluate(FOCUS_IS_IN_SIGHT)


def test_a_link_to_a_missing_step_says_so_and_one_to_a_missing_quote_opens_its_step(
    page, visit, long_report
):
    visit(long_report, "#step-601")
    assert each(page, "#no-step") == ["This report has no step 601."]
    assert (press(page, "j"), each(page, "#no-step")) == (1, [])
    visit(long_report, "#step-7-quote-3")
    assert (press(page), each(page, "#no-step")) == (7, [])


def test_typing_in_the_list_of_files_presses_none_of_the_keys(page, visit, report):
    visit(report())
    page.evaluate("document.getElementById('file').focus()")
    assert press(page, *"inv") == 0
    assert page.evaluate("document.activeElement.id") == "file"


def test_a_filter_chosen_far_down_shows_its_first_match(page, visit):
    run = long_run(600, 10)
    visit(render(Report(run, citing(run, (595, None)))))
    page.click("#unfold")
    page.evaluate("location.hash = '#step-500'")
    wait_for(page, "document.querySelector('#step-500.current') !== null")
    page.click("#filters [value=prompt]")
    assert 0 < each(page, "#step-1", "e.getBoundingClientRect().top")[0] < 400


def test_a_subagent_keeps_its_heading_on_a_phone(page, visit, report):
    visit(report(HERMES / "subagent_failed.jsonl"), width=390)
    assert each(page, ".group .group > summary > span", "e.clientWidth")[0] > 250


def test_keys_go_on_from_where_tab_put_the_focus(page, visit, long_report):
    visit(long_report, "#step-595")
    assert press(page, "k", "Shift+Tab", "Shift+Tab") == 592
    assert press(page, "k") == 591
    assert press(page, "Shift+Tab", "Shift+Tab", "j") == 581  # from the heading of a folded turn
    assert press(page, "Shift+Tab", "k") == 580


@pytest.mark.parametrize("width", [320, 400, 720, 900])
def test_a_cost_table_shows_its_names_and_its_figures_at_once(page, visit, report, width):
    visit(report(HERMES / "giant_result.jsonl"), width=width)
    page.click("#cost .more > summary")
    fits = """e.getBoundingClientRect().right <= innerWidth && e.clientWidth > 25
        && (e.cellIndex ? e.scrollWidth <= e.clientWidth : e.clientWidth > 200)"""
    cells = each(page, ".tables :is(th, td)", fits)
    assert len(cells) > 40
    assert all(cells)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_long_report_prints_the_steps_that_it_cites_and_folds_again(page, visit, long_report):
    visit(long_report)
    before, text = shown(page), printed(page)
    assert "compiling unit 7 of part 233" in text
    assert "compiling unit 7 of part 595" in text
    assert "make part-234" not in text
    assert "shows only its cited steps" in text
    assert "The timeline is" not in text
    assert (shown(page), each(page, ".step[open]")) == (before, [])


def test_of_a_long_text_that_is_cited_only_the_quote_is_printed(page, visit):
    run = run_of(shell("make", "noise\n" * 5000 + "the cause\n"), keep="full")
    visit(render(Report(run, citing(run, (1, "the cause")))))
    text = printed(page)
    assert "the cause Shortened for print." in text
    assert "noise noise" not in text


def test_a_filtered_report_says_so_on_paper(page, visit, report):
    visit(report())
    page.click("#filters [value=failed]")
    press(page, "/", *"pytest")
    assert printed(page).count("to 3 of 12 steps: failed steps, with the text “pytest”.") == 2
