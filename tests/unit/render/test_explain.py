import pytest
from msgspec.structs import replace

from rundebug.core.diagnose import diagnose
from rundebug.core.render import export
from rundebug.core.render.exports import markdown
from rundebug.core.render.report import Report
from rundebug.core.render.terminal.explain import HEIGHT, explain_screen
from support.diagnosed import edit, failing, report_of
from support.filled import filled_with
from support.pages import citing
from support.runs import prompt, reply, run_of, shell


def shown(run, diagnosis):
    return explain_screen(Report(run, diagnosis), "hermes run-debug").plain(80)


def test_the_screen_has_a_bounded_height_whatever_it_is_given():
    run, diagnosis = filled_with("word " * 300)
    many = {name: getattr(diagnosis, name) * 50 for name in ("findings", "hypotheses", "gaps")}
    text = shown(run, replace(diagnosis, format="v1", **many))
    assert len(text.splitlines()) <= HEIGHT
    assert max(map(len, text.splitlines())) <= 80
    assert "--json" in text


def test_the_screen_shows_what_speaks_against_and_what_was_tested():
    text = shown(*filled_with("plain"))
    assert "refuted by experiment" in text
    assert "Against  step 2 (also step 3): plain" in text
    assert "hermes run-debug timeline 7f3a9c01 --step 2" in text


def test_a_quiet_run_is_not_called_correct():
    run = run_of(prompt("What is 2 + 2?"), reply("4"))
    assert shown(run, diagnose(run)).startswith("NO FINDINGS")
    assert "does not show that the work is correct" in markdown.render(Report(run, diagnose(run)))


def test_citations_that_say_the_same_are_quoted_once():
    run = run_of(*(shell("make", "error: locked", 2) for _ in range(4)))
    diagnosis = citing(run, *((step, "error: locked") for step in (1, 4, 2, 3)))
    for view in (
        explain_screen(Report(run, diagnosis), "rundebug").plain(),
        markdown.render(Report(run, diagnosis)),
    ):
        evidence = view.partition("## Timeline")[0]
        assert evidence.count("error: locked") == 1
        assert "steps 2, 3, 4" in evidence


COMPLAINED = (
    prompt("Add the rate."),
    edit(),
    reply("The rate is added."),
    prompt("it still does not work"),
)


def test_done_after_a_reported_failure_and_a_failing_test_is_a_failure():
    report = report_of(run_of(*COMPLAINED, failing(), reply("Done.")))
    assert report.headline == "failed, 2 of 2 turns went wrong"


@pytest.mark.parametrize("before", [COMPLAINED, [prompt()]])
@pytest.mark.parametrize("after", [edit(new="a = 3"), shell("python tidy.py")])
def test_every_view_says_that_the_last_test_failed_even_if_no_rule_fires(before, after):
    report = report_of(run_of(*before, failing(), after, reply("Done.")))
    assert report.diagnosis.verdict == "no_findings"
    for text in (
        shown(report.run, report.diagnosis),
        *(export.render(k, report) for k in export.KINDS),
    ):
        assert "The last test run" in text or "A test run failed" in text
        assert "ended well" not in text.lower()
        assert "Nothing recorded" not in text


def test_no_view_calls_a_turn_with_an_incident_quiet():
    tries = [shell(f"./serve.sh --port {n}", "address already in use", 1) for n in range(5)]
    report = report_of(
        run_of(prompt(), *tries, shell("./serve.sh --port 9", "up"), reply("It runs."))
    )
    assert (report.diagnosis.verdict, len(report.diagnosis.incidents)) == ("no_findings", 1)
    for text in (
        shown(report.run, report.diagnosis),
        *(export.render(k, report) for k in export.KINDS),
    ):
        assert "got stuck on one obstacle" in text.lower()
        assert "Nothing recorded" not in text
