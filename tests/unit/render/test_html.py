"""What the page is made of, without a browser."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from rundebug.core.diagnose import diagnose
from rundebug.core.render.html import charts, render, tree
from rundebug.core.render.html.passages import Passages, Piece, diff, prose, shortened
from rundebug.core.render.report import Report
from rundebug.core.render.terminal.cost import render_cost
from rundebug.core.usage.breakdown import breakdown
from support import HERMES
from support.diagnosed import report_of
from support.pages import citing, long_run
from support.runs import call, event, prompt, reply, run_of, shell

LINES = st.lists(st.sampled_from("abcd"), max_size=7)


def timeline_of(run):
    return Report(run, citing(run, (len(run.steps), None)))


def timed(command, start, end, **fields):
    call = shell(command, time=start, **fields)
    call["result"]["time"] = end
    return call


def pieces_of(output, *quotes):
    run = run_of(shell("make", output), keep="full")
    passages = Passages(Report(run, citing(run, *((1, quote) for quote in quotes)))).of(
        run.steps[0]
    )
    return [(passage.name, piece) for passage in passages for piece in passage.pieces]


@given(LINES, LINES)
def test_a_diff_holds_both_sides(old, new):
    rows = "".join(piece.text for piece in diff("\n".join(old), "\n".join(new))).splitlines()
    assert [row[2:] for row in rows if row[0] != "+"] == old
    assert [row[2:] for row in rows if row[0] != "-"] == new


def test_a_diff_leaves_out_a_long_unchanged_stretch():
    same = "".join(f"line {number}\n" for number in range(20))
    changed = [piece for piece in diff(f"a\n{same}", f"b\n{same}") if piece.role != "plain"]
    assert changed == [
        ("- a\n", "removed", ""),
        ("+ b\n", "added", ""),
        ("14 unchanged lines", "gap", ""),
    ]


def test_texts_too_long_to_align_are_replaced_whole():
    assert [piece.role for piece in diff("a\n" * 3000, "a\n" * 3001)] == ["removed", "added"]


@pytest.mark.parametrize("text", ["x" * 5000, "a line\n" * 900])
def test_a_shortened_text_counts_what_it_leaves_out(text):
    head, gap, tail = shortened(Piece(text), 1000)
    assert text.startswith(head.text)
    assert text.endswith(tail.text)
    assert gap.text == f"{len(text) - len(head.text + tail.text):,} characters left out"
    assert 900 < len(head.text + tail.text) <= 1000


def test_a_quote_in_the_middle_of_a_huge_result_is_kept():
    pieces = pieces_of("noise\n" * 30_000 + "the cause\n" + "noise\n" * 30_000, "the cause")
    assert [piece.text for _, piece in pieces if piece.anchor] == ["the cause"]
    assert [piece.role for _, piece in pieces].count("gap") == 2


def test_a_quote_that_was_cut_overlaps_or_is_absent_still_has_its_anchor():
    pieces = pieces_of("one two three", "one tw…", "two three", "four")
    marked = [(name, piece.text) for name, piece in pieces if piece.anchor]
    assert marked == [("Result", "one tw"), ("Quote", "two three"), ("Quote", "four")]


def test_a_cited_command_is_marked_in_the_input_and_not_in_its_echo():
    assert [name for name, piece in pieces_of("make: done", "make") if piece.anchor] == ["Input"]


def test_a_statement_links_only_steps_that_exist():
    parts = list(prose("Steps 2, 3 and 4 more ran `step 1`; see step 99 and 5 tests.", 9))
    assert [part for part in parts if part[0] != "text"] == [
        ("step", "2"),
        ("step", "3"),
        ("code", "step 1"),
    ]


def test_the_gantt_chart_stops_its_clock_between_turns():
    first = (prompt(time=100), timed("make", 100, 110), reply(time=110))
    second = (prompt(time=9000), timed("make", 9000, 9030, exit_code=2, output="fatal: no"))
    chart = charts.gantt_chart(timeline_of(run_of(*first, *second)))
    (lane,) = chart.lanes
    assert [(bar.x, bar.width, bar.style) for bar in lane.rows[0]] == [
        (0, 25, "tool"),
        (25, 75, "failed"),
    ]
    assert (lane.total, chart.flags) == ("40 s", [(25, 5, True)])
    assert [(turn.x, turn.width, turn.label) for turn in chart.turns] == [
        (0, 25, "1"),
        (25, 75, "2"),
    ]


def test_calls_of_which_only_the_results_are_timed_are_marks_of_unknown_length():
    run = run_of(timed("make a", None, 100), timed("make b", None, 110))
    (lane,) = charts.gantt_chart(timeline_of(run)).lanes
    assert (lane.total, [bar.step for bar in lane.rows[0]]) == ("unknown", [1, 2])


def test_calls_that_ran_at_once_count_once_in_their_lane():
    run = run_of(prompt(time=100), timed("make a", 100, 110), timed("make b", 100, 110))
    assert charts.gantt_chart(timeline_of(run)).lanes[0].total == "10 s"


def test_calls_that_ran_at_once_each_have_a_bar_and_the_longest_has_its_own():
    calls = [timed(f"make {n}", 100, 110 + n, exit_code=int(n == 0)) for n in range(9)]
    run = run_of(prompt(time=100), *calls, timed("ls", 118, 130))
    rows = charts.gantt_chart(timeline_of(run)).lanes[0].rows
    assert [[bar.step for bar in row] for row in rows[:5]] == [[10, 11], [9], [8], [7], [6]]


def test_a_subagent_that_is_used_again_days_later_adds_only_its_work_to_the_time():
    first = (prompt(time=100), delegation(time=100), by_subagent(timed("make", 100, 110)))
    again = map(by_subagent, (prompt(time=90_000), timed("make", 90_000, 90_010)))
    later = (prompt(time=90_000), reply(time=90_010))
    report = report_of(run_of(*first, *again, reply(time=110), *later))
    assert [(turn.x, turn.width) for turn in charts.gantt_chart(report).turns] == [
        (0, 50),
        (50, 50),
    ]
    assert [spend.totals.seconds for spend in report.turn_spend.values()] == [10, 10]


def test_the_page_and_the_cost_screen_name_the_slowest_call():
    run = run_of(prompt(time=100), timed("make a", 100, 105), timed("make b", 105, 300))
    assert re.search(
        r"Slowest calls.*\n *step 3 .*make b +3 min 15 s",
        render_cost(run, breakdown(run)).plain(80),
    )
    assert re.search(r'(?s)id="slowest".*?href="([^"]+)', render(report_of(run)))[1] == "#step-3"


def test_the_costliest_turn_has_a_label_however_narrow_it_is():
    run = long_run(3000, 10)
    charges = [replace(c, cost_usd=9.0) if c.step == 1234 else c for c in run.header.charges]
    report = timeline_of(replace(run, header=replace(run.header, charges=tuple(charges))))
    for chart in (charts.step_charts(report), charts.gantt_chart(report)):
        assert "124" in [turn.label for turn in chart.turns]


def test_a_subagent_is_headed_by_its_short_description():
    given = {"description": "Review the diff", "prompt": "You are a reviewer. Read it all."}
    run = run_of(prompt(), call("Task", given, call_id="c1"), by_subagent(shell("ls")))
    assert tree.turns(report_of(run))[0].items[-1].about == "Review the diff"


def test_the_charts_of_a_long_run_stay_small_and_keep_every_failure():
    whole = timeline_of(long_run(10_000, 10))
    model, tool = charts.gantt_chart(whole).lanes
    assert max(len(model.rows[0]), len(tool.rows[0])) <= 401
    assert [bar.step for bar in tool.rows[0] if bar.style == "failed"] == list(
        range(100, 10_001, 100)
    )
    drawn = charts.step_charts(whole)
    assert (drawn.steps_a_column, drawn.context.top, drawn.cost.top) == (63, "79.0k", "$0.63")


def test_what_is_not_recorded_is_not_drawn_as_zero():
    run = run_of(prompt(), shell("ls"), reply())
    page = render(Report(run, diagnose(run)))
    assert "records no times" in page
    assert re.findall(r"<dt>(\w+)</dt><dd>unknown", page) == ["Time", "Tokens", "Cost"]
    assert not re.search(r"\$0|\b0 ms", page.partition("<body>")[2])


def test_subagents_nest_and_a_chain_of_them_has_a_floor():
    run = long_run(2000, 10**6)
    chain = [replace(s, agent=s.number - 1, parent=s.number - 1 or None) for s in run.steps]
    group, names = tree.turns(timeline_of(replace(run, steps=tuple(chain))))[0], []
    while isinstance(group, tree.Group):
        names.append(group.name)
        rows, group = group.items, group.items[-1]
    assert names == ["Turn 1", *(f"Subagent {number}" for number in (1, 2, 3, 4))]
    assert len(rows) == 1996


def delegation(status="ok", **fields):
    return call("delegate_task", {"goal": "Look."}, status=status, call_id="c1", **fields)


def by_subagent(step, agent="a"):
    return step | {"agent": agent, "parent_call": "c1"}


@pytest.mark.parametrize(
    ("status", "last", "ending"),
    [
        ("ok", reply(), ("finished", False)),
        ("ok", event("error", text="HTTP 500"), ("ended in an error", True)),
        ("ok", event("limit", text="max turns"), ("ran out of budget", True)),
        ("ok", reply(stop="length"), ("was cut off", True)),
        ("ok", event("interrupt"), ("was stopped", False)),
        ("timeout", shell("make"), ("timed out", True)),
        ("cancelled", shell("make"), ("was stopped", False)),
        ("missing", shell("make"), ("no end recorded", False)),
    ],
)
def test_a_subagent_is_named_by_its_ending_and_not_by_failures_on_the_way(status, last, ending):
    work = map(by_subagent, (shell("make", "fatal: no", 2), last))
    assert tree.endings(report_of(run_of(prompt(), delegation(status), *work))) == {1: ending}


@pytest.mark.parametrize(("returned", "ending"), [(11, "no end recorded"), (30, "finished")])
def test_a_call_that_returned_before_its_subagent_ended_says_nothing_of_that(returned, ending):
    started = delegation(time=10)
    started["result"]["time"] = returned
    run = run_of(prompt(), started, by_subagent(shell("make", time=20)))
    assert tree.endings(report_of(run))[1].text == ending


def test_one_subagent_of_a_call_can_finish_while_another_fails():
    both = by_subagent(reply()), by_subagent(event("error", text="HTTP 500"), "b")
    found = tree.endings(report_of(run_of(prompt(), delegation("error"), *both)))
    assert [ending.failed for ending in found.values()] == [False, True]


@pytest.mark.parametrize("keep", ["metadata", "evidence", "excerpts", "full"])
@pytest.mark.parametrize("name", ["false_success", "subagent_failed", "api_401"])
def test_every_link_has_one_target_and_the_page_is_always_the_same(cli, name, keep):
    cli("import", HERMES / f"{name}.jsonl", "--keep", keep)
    page, again = (cli("export", "last", "--as", "html", "--out", "-").stdout for _ in range(2))
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r' href="([^"]+)"', page)) <= {f"#{each}" for each in ids}
    assert page == again
