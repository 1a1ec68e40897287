import pytest

from rundebug.core.ingest.withheld import without_repeats
from rundebug.core.redact import Redactor
from rundebug.core.review.answer import MOST_PROPOSALS, Checker, Dropped, quoted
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
