import json

import pytest

from rundebug.core.ingest.withheld import without_repeats
from rundebug.core.redact import Redactor
from rundebug.core.review.answer import MOST_PROPOSALS, BadAnswerError, Checker, Dropped
from rundebug.core.review.quotes import quoted
from support.models import HALF_DONE, SESSION, incident, reports
from support.runs import run_of

SAID = "I\u2019ll set **RATE** in `tax.py` \u2014 ask [REDACTED:email#2]\nat a@b, then x = y + 1."


@pytest.fixture
def check():
    checker = Checker(run_of(*SESSION, keep="excerpts"), Redactor())
    return lambda *proposed: checker.check(reports(*proposed), "m", (1, 8))


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("I'll set RATE in tax.py - ask", "I\u2019ll set **RATE** in `tax.py` \u2014 ask"),
        ("ask [REDACTED:email#7] at", "ask [REDACTED:email#0] at"),
        ("at a\\u0040b, then", "at a@b, then"),
        ("set RATE in ... x = y", "set **RATE** in … x = y"),
        ('12 AGENT: "set RATE."', "set **RATE"),
        ("set rate in", None),
        ("then x = y - 1", None),
        ("x = y … set RATE in", None),
        ("set RATE in … never said", None),
        ("I … set … in … ask", None),
        ("then", None),
        ("… **", None),
        ("", None),
    ],
)
def test_a_quote_may_differ_only_in_typography_and_cuts(quote, found):
    assert quoted(quote, ["Something else.", SAID], 6) == found


def test_a_short_quote_counts_if_it_is_all_that_was_said():
    assert quoted("Done.", ["Done."], 6) == "Done"


@pytest.mark.parametrize(
    ("proposed", "why"),
    [
        ("a string", Dropped.MALFORMED),
        (incident(8, "its new name", statement=" "), Dropped.MALFORMED),
        (incident(8, "its new name", kind="sloppy"), Dropped.KIND),
        (incident(0, "its new name"), Dropped.STEP),
        (incident(9, "its new name"), Dropped.STEP),
        (incident(6, "the purple column"), Dropped.PERSON),
        (incident(7, "its new name"), Dropped.QUOTE),
        (incident(4, "terminal pytest -q -> 1 passed"), Dropped.REPEAT),
    ],
)
def test_what_cannot_be_checked_is_dropped_with_its_reason(check, proposed, why):
    review, dropped = check(HALF_DONE, proposed)
    assert ([each.step for each in review.incidents], dropped) == ([5], {why: 1})


@pytest.mark.parametrize(("given", "kept"), [(6, 6), (1, None), (7, None), (99, None), ([], None)])
def test_a_reaction_is_a_later_step_of_the_person(check, given, kept):
    assert check(HALF_DONE | {"reaction_step": given}).review.incidents[0].reaction == kept


GOOD = reports(HALF_DONE, steps="1-8")
LOUD = {key.title(): value for key, value in HALF_DONE.items()}


@pytest.fixture
def checker():
    return Checker(run_of(*SESSION, keep="excerpts"), Redactor())


@pytest.mark.parametrize(
    "said",
    [
        f"{GOOD}\nWith none, it would be {reports(steps='1-2')}.",
        f"{GOOD}\nThe shape is {reports(incident(1, 'some words'))}",
        f'{GOOD}\nThe shape is {{"incidents": [...]}}',
        f"A draft: {reports(incident(8, 'its new name'))}\nBut no: {GOOD}",
        json.dumps({"Steps": [1, 8], "Incidents": [LOUD | {"Kind": "INCOMPLETE"}]}),
        reports(HALF_DONE | {"step": "step 5", "reaction_step": "6"}, steps="1 \u2013 8"),
        json.dumps({"steps": "1 to 8", "incidents": HALF_DONE, "risks": None}),
        json.dumps({"review": json.loads(GOOD)}),
        json.dumps({"choices": [{"message": {"content": f"```json\n{GOOD}\n```"}}]}),
        json.dumps(json.loads(GOOD), indent="\xa0\xa0").replace("\n", "\x1b[0m\r\n"),
    ],
)
def test_a_valid_answer_is_read_however_it_is_worded(checker, said):
    (found,) = checker.check(said, "m", (1, 8)).review.incidents
    assert (found.kind, found.step, found.reaction) == ("incomplete", 5, 6)
    assert checker.steps_stated(said) == (1, 8)


@pytest.mark.parametrize("kind", ["Not Working", "not-working", "NOT_WORKING", "notWorking"])
def test_a_kind_may_be_in_any_case(check, kind):
    assert check(HALF_DONE | {"kind": kind}).review.incidents[0].kind == "not_working"


@pytest.mark.parametrize("thought", [f"<think>{GOOD}</think>", f"Maybe {GOOD}\n</think>\n"])
def test_a_draft_in_the_reasoning_is_no_answer(checker, thought):
    assert checker.check(thought + reports(), "m", (1, 8)).review.incidents == ()


@pytest.mark.parametrize(
    ("said", "why"),
    [
        (GOOD[:-2], "cut off"),
        (GOOD[:70], "cut off"),
        (f"Here:\n{GOOD[:-2]},]}}", "broken at line 2"),
        (f"{GOOD[:-2]},]}} or else {reports()}", "broken at line 1"),
        (GOOD.replace('"', "'"), "double quotes"),
        (f"<think>{GOOD}", "only reasoning"),
        ("{\\rtf1 \\" + GOOD[:-1] + "\\}}", "plain text"),
    ],
)
def test_an_unreadable_answer_is_refused_with_its_cause(checker, said, why):
    with pytest.raises(BadAnswerError, match=why):
        checker.check(said, "m", (1, 8))


def test_an_endless_answer_is_capped(check):
    assert check(*[HALF_DONE] * (MOST_PROPOSALS + 5)).dropped[Dropped.EXCESS] == 5


@pytest.mark.parametrize(
    ("sentence", "left"),
    [
        ("They said the totals are Still zero today.", "They said … today."),
        ("It wasn't done: 'still zero'.", "It wasn't done: '…'."),
        ('The totals stayed zero, though it said "fixed".', None),
    ],
)
def test_the_persons_words_are_taken_out_of_a_statement(sentence, left):
    assert without_repeats(sentence, ["Hi", "the totals are\nstill zero!"]) == (left or sentence)
