import pytest
from msgspec.structs import replace

from rundebug.core import words
from rundebug.core.model import Totals

UNKNOWN = Totals(1, 0, None, None, None, None, None, None, False, False, None)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (0.04, "40 ms"),
        (0.9999, "1.0 s"),
        (9.96, "10 s"),
        (59.7, "1 min"),
        (185, "3 min 5 s"),
        (3605, "1 h"),
        (7800, "2 h 10 min"),
        (273_600, "3 d 4 h"),
    ],
)
def test_a_duration_has_at_most_two_units(seconds, text):
    assert words.duration(seconds) == text


@pytest.mark.parametrize(
    ("count", "text"),
    [(0, "0"), (999, "999"), (12_345, "12.3k"), (99_960, "100k"), (999_700, "1.0M")],
)
def test_a_count_rounds_into_the_next_unit(count, text):
    assert words.compact(count) == text


@pytest.mark.parametrize(
    ("usd", "text"), [(0, "$0.00"), (1e-6, "<$0.0001"), (0.0042, "$0.0042"), (1204.5, "$1,204.50")]
)
def test_a_small_cost_is_never_shown_as_free(usd, text):
    assert words.money(usd) == text


def test_a_cost_says_how_far_it_can_be_trusted():
    doubtful = replace(UNKNOWN, cost_usd=2.0, cost_estimated=True, lower_bound=True)
    assert (words.cost(UNKNOWN), words.tokens(UNKNOWN)) == ("cost unknown", "unknown")
    assert words.cost(replace(UNKNOWN, cost_usd=2.0)) == "$2.00"
    assert (words.cost(doubtful), words.price(doubtful)) == ("at least $2.00 estimated", "~$2.00+")


def test_a_time_is_in_utc_or_local(time_zone):
    time_zone("JST-9")
    assert words.utc(86_400) == "1970-01-02 00:00:00 UTC"
    assert words.local(86_400) == "1970-01-02 09:00:00 JST"
    assert words.utc(1e18) == words.local(1e18) == "a time outside the calendar"


def test_one_line_marks_where_it_cuts():
    assert words.one_line(" a\n\n b\tc ") == "a b c"
    assert words.one_line("word " * 100, 12) == "word word w…"


def test_a_long_list_of_steps_counts_the_rest():
    assert words.steps([4, 4]) == "step 4"
    assert words.steps(range(1, 10), limit=2) == "steps 1, 2 and 7 more"
