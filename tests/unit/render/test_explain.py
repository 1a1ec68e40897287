from msgspec.structs import replace

from rundebug.core.diagnose import diagnose
from rundebug.core.render.exports import markdown
from rundebug.core.render.terminal.explain import HEIGHT, render_explain
from support.filled import filled_with
from support.pages import citing
from support.runs import prompt, reply, run_of, shell


def shown(run, diagnosis):
    return render_explain(run, diagnosis, "hermes run-debug").plain(80)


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
    assert "does not show that the work is correct" in markdown.render(run, diagnose(run))


def test_citations_that_say_the_same_are_quoted_once():
    run = run_of(*(shell("make", "error: locked", 2) for _ in range(4)))
    diagnosis = citing(run, *((step, "error: locked") for step in (1, 4, 2, 3)))
    for view in (
        render_explain(run, diagnosis, "rundebug").plain(),
        markdown.render(run, diagnosis),
    ):
        evidence = view.partition("## Timeline")[0]
        assert evidence.count("error: locked") == 1
        assert "steps 2, 3, 4" in evidence
