"""Incidents on the screen, in the report and on the page, from diagnoses built by hand."""

import re

import pytest
from msgspec.structs import replace

from rundebug.core.model import (
    Citation,
    Claim,
    ClaimKind,
    ClaimStatus,
    Confidence,
    Incident,
    Verdict,
)
from rundebug.core.render import html
from rundebug.core.render.exports import markdown
from rundebug.core.render.report import Report
from rundebug.core.render.terminal.explain import HEIGHT, explain_screen
from support.pages import citing, long_run
from support.runs import prompt, reply, run_of
from support.sessions import CLAIM, COMPLAINT, SESSION


def screen(run, diagnosis):
    return explain_screen(Report(run, diagnosis), "rundebug").plain(80)


def document(run, diagnosis):
    return markdown.render(Report(run, diagnosis))


def page_of(run, diagnosis):
    return html.render(Report(run, diagnosis))


VIEWS = pytest.mark.parametrize("view", [screen, document, page_of])


def incident(turn, step, quote=CLAIM, reaction=None, confidence=Confidence.HIGH, **fields):
    return Incident(
        turn=turn,
        kind="not_working",
        title="Called done, but did not work",
        statement="It was not so.",
        confidence=confidence,
        evidence=(Citation(step, None, 1, "", None, quote),),
        reaction=reaction and Citation(reaction, None, 1, "", None, COMPLAINT),
        **fields,
    )


def quiet(run, *incidents):
    failed = citing(run, (1, None))
    return replace(failed, verdict=Verdict.NO_FINDINGS, hypotheses=(), incidents=incidents)


@pytest.fixture(scope="module")
def run():
    return run_of(*SESSION, keep="excerpts")


def test_the_screen_says_who_said_what_and_what_the_mending_cost(run):
    text = screen(run, quiet(run, incident(1, 3, reaction=4, mended_in_turn=2, cost_usd=2.1)))
    assert text.startswith("1 OF 3 TURNS WENT WRONG\n")
    assert "$2.10 to mend, in turn 2" in text
    assert f'step 3  agent  "{CLAIM}"' in text
    assert 'step 4  you    "That does not work' in text
    assert f"explain {run.id} --turn 1" in text


@pytest.mark.parametrize("view", [document, page_of])
def test_citations_are_in_order_and_words_that_are_left_out_are_said_to_be(view):
    run = run_of(*SESSION, keep="evidence")
    cited = [Citation(step, None, 1, "", None, None) for step in (3, 2, 4)]
    found = replace(incident(1, 3), evidence=tuple(cited[:2]), reaction=cited[2])
    text = view(run, quiet(run, found))
    assert re.findall(r"(?:<b>s|\*\*S)tep (\d)", text) == ["2", "3", "4"]
    assert f"The words are not in this report ({len(COMPLAINT)} characters)." in text


@pytest.mark.parametrize("view", [document, page_of])
def test_an_overstated_claim_is_shown_and_the_others_are_counted(view, run):
    said = (Citation(3, None, 1, "", None, CLAIM),)
    claims = [Claim(1, ClaimKind.TESTS, s, f"It is {s}.", said) for s in list(ClaimStatus)[:2]]
    text = view(run, replace(quiet(run), claims=tuple(claims)))
    assert "1 backed, 1 stale." in text
    unfolded = re.sub(r"(?s)<details.*?</details>", "", text)
    assert ("It is stale." in unfolded, "It is backed." in unfolded) == (True, False)


def test_a_session_whose_last_turn_went_wrong_did_not_end_well(run):
    text = screen(run, quiet(run, incident(3, 8)))
    assert text.startswith("1 OF 3 TURNS WENT WRONG, INCLUDING THE LAST\n")


@VIEWS
def test_only_a_session_says_that_rules_miss_turns(view, run):
    assert "miss about half" in view(run, quiet(run))
    single = run_of(prompt(), reply())
    assert "miss about half" not in view(single, quiet(single))


@VIEWS
def test_the_cause_of_a_failure_comes_before_the_incidents(view, run):
    text = view(run, replace(citing(run, (8, "It is two.")), incidents=(incident(1, 3),)))
    assert "failed, 1 of 3 turns went wrong" in text.lower()
    assert text.index("It broke.") < text.index("It was not so.")


@VIEWS
def test_what_a_hypothesis_tells_is_not_told_again(view, run):
    text = view(run, replace(citing(run, (3, CLAIM)), incidents=(incident(1, 3, reaction=4),)))
    assert "See hypothesis 1." in text
    assert "It was not so." not in text
    assert "giraffe" in text


@VIEWS
def test_a_run_of_one_turn_shows_its_incident(view):
    run = run_of(prompt(), reply())
    text = view(run, quiet(run, incident(1, 2))).lower()
    assert "something went wrong" in text
    assert "it was not so." in text
    assert "no findings" not in text


def test_of_many_incidents_the_surest_and_costliest_are_shown_and_the_rest_counted():
    run = long_run(400, 10)
    many = [incident(n, 10 * n, "word " * 99, cost_usd=n) for n in range(1, 40)]
    doubtful = incident(40, 400, confidence=Confidence.LOW, cost_usd=99)
    text = screen(run, quiet(run, *many, doubtful))
    assert len(text.splitlines()) <= HEIGHT
    assert "\nturn 39 " in text
    assert "\nturn 40 " not in text
    assert "Also went wrong   turns 1, 2, 3" in text


def test_the_page_links_an_incident_and_its_steps_both_ways(run):
    page = html.render(Report(run, quiet(run, incident(1, 3, reaction=4))))
    for anchor in ("incident-1", "step-4-quote-1"):
        assert f'href="#{anchor}"' in page
        assert f'id="{anchor}"' in page
    assert page.count(">went wrong</em>") == 1


@VIEWS
def test_an_empty_fix_has_no_line(view):
    run = run_of(prompt("Go."), reply())
    diagnosis = citing(run, (2, None))
    bare = replace(diagnosis, hypotheses=(replace(diagnosis.hypotheses[0], fix=""),))
    assert "Fix" in view(run, diagnosis)
    assert "Fix" not in view(run, bare)


def test_a_quote_is_whole_where_there_is_room(run):
    assert "the point" in screen(run, citing(run, (3, "word " * 70 + "the point")))
