"""The timeline as the page nests it: turns, the subagents in them, and a row for each step."""

from collections import Counter
from itertools import groupby
from typing import NamedTuple

from ... import words
from ...diagnose.rules.failed_call import bad_ending
from ...model import Kind, Run, Status, Step, Stop, Turn, by_agent, started_by
from ...usage.timing import model_waits, span
from .. import usage
from ..filters import FileIndex, kinds_of
from ..timeline import Entry, Timeline
from .charts import Bar, bar

_DEEPEST = 4  # deeper subagents are drawn at this depth
_SHORT = 150  # steps; a longer run opens only at its end and where it is cited
_FILTERS = {
    "cited": "Cited steps",
    "incident": "Incident steps",
    "failed": "Failed steps",
    "prompt": "Prompts",
    "reply": "Replies",
    "edit": "Edits",
    "check": "Checks",
    "run": "Commands",
    "read": "Reads",
    "search": "Searches",
    "subagent": "Subagent steps",
}


class Row(NamedTuple):
    entry: Entry
    kinds: list[str]
    bars: list[Bar]  # on the scale of its turn


class Group(NamedTuple):
    """A turn or a subagent."""

    name: str
    about: str
    spent: str
    cited: int
    failed: int
    open: bool
    items: "list[Row | Group]"
    went_wrong: bool = False  # of a turn
    agent: int = 0


def turns(timeline: Timeline) -> list[Group]:
    waits = model_waits(timeline.run)
    groups = []
    for number, entries in groupby(timeline.entries, lambda entry: entry.turn):
        times = span(timeline.turns[number].steps)
        rows = [_row(entry, times, waits.get(entry.step.number, 0)) for entry in entries]
        turn = _group(timeline, f"Turn {number}", usage.spent(timeline.turn_spend[number]), rows, 0)
        is_open = turn.open or number == max(timeline.turns)
        groups.append(turn._replace(open=is_open, went_wrong=number in timeline.incidents))
    return groups


def filters(timeline: Timeline) -> list[tuple[str, str, int]]:
    """Each kind of step that this run has, with its label and its count."""
    counts = Counter(kind for entry in timeline.entries for kind in _kinds(entry))
    return [(kind, label, counts[kind]) for kind, label in _FILTERS.items() if counts[kind]]


def size(run: Run) -> str:
    """With the count of failures that the filter and the headings have, not the harness's."""
    failed = sum(step.failed for step in run.steps)
    calls = sum(step.kind is Kind.CALL for step in run.steps)
    steps = words.plural(len(run.steps), "step") + f" ({failed:,} failed)" * bool(failed)
    return f"{steps}, {words.plural(calls, 'tool call')}"


def _kinds(entry: Entry) -> list[str]:
    return sorted(kinds_of(entry.step, entry.cited, bool(entry.incidents)))


def _row(entry: Entry, turn: tuple[float, float] | None, wait: float) -> Row:
    step, bars = entry.step, []
    if turn and turn[1] > turn[0] and step.time is not None:
        start, length = step.time - turn[0], turn[1] - turn[0]
        if wait:
            bars.append(bar(start - wait, start, length, "model"))
        if step.kind is Kind.CALL:
            style = "failed" if step.failed else "tool"
            bars.append(bar(start, start + (step.seconds or 0), length, style))
    return Row(entry, _kinds(entry), bars)


def _group(timeline: Timeline, name: str, spent: str, rows: list[Row], depth: int) -> Group:
    steps = [row.entry.step for row in rows]
    asked = next((step for step in steps if step.kind is Kind.PROMPT), None)
    cited = sum(row.entry.cited for row in rows)
    return Group(
        name=name,
        about=words.summary(asked) if asked and (asked.body or asked.quote) else "",
        spent=spent,
        cited=cited,
        failed=sum(step.failed for step in steps),
        open=cited > 0
        or any(row.entry.incidents for row in rows)
        or len(timeline.entries) <= _SHORT,
        items=_nested(timeline, rows, depth),
    )


def _nested(timeline: Timeline, rows: list[Row], depth: int) -> list[Row | Group]:
    """The rows of this depth, and between them a group for each subagent."""
    if depth == _DEEPEST:
        return list(rows)
    owners, owner = [], 0
    for row in rows:
        if row.entry.depth <= depth + 1:
            owner = row.entry.step.agent if row.entry.depth > depth else 0
        owners.append(owner)
    items: list[Row | Group] = []
    for agent, pairs in groupby(zip(owners, rows, strict=True), lambda pair: pair[0]):
        owned = [row for _, row in pairs]
        if agent:
            spent = usage.spent(timeline.agent_spend[agent])
            group = _group(timeline, f"Subagent {agent}", spent, owned, depth + 1)
            items.append(group._replace(agent=agent))
        else:
            items += owned
    return items


class File(NamedTuple):
    name: str
    relations: dict[int, str]  # by step, as `timeline --touching` has them
    changed: bool


def files(run: Run) -> dict[int, File]:
    """By number, in the order of their names."""
    index = FileIndex(run)
    changed = {number for step in run.steps for number in step.changed}
    return {
        number: File(name, dict(sorted(index.touching(name).items())), number in changed)
        for number, name in sorted(index.names.items(), key=lambda named: named[1].casefold())
    }


class Ending(NamedTuple):
    text: str
    failed: bool = False


_BY_KIND = {
    Kind.LIMIT: "ran out of budget",
    Kind.ERROR: "ended in an error",
    Kind.RETRY: "ended in an error",
}
_BY_STATUS = {
    Status.ERROR: Ending("ended in an error", True),
    Status.TIMEOUT: Ending("timed out", True),
    Status.CANCELLED: Ending("was stopped"),
    Status.DENIED: Ending("was stopped"),
}


def endings(run: Run) -> dict[int, Ending]:
    # Of a turn that was not selected, only the cited steps are there.
    whole = (turn for turn in run.turns if not run.selected or turn.number in run.selected.turns)
    subagents = by_agent(step for turn in whole for step in turn.steps if step.agent)
    started = Counter(map(started_by, subagents.values()))
    # A call's last result. That of a call that started several subagents is about none of them.
    results = {
        call: step
        for step in run.steps
        if (call := step.parent if step.kind is Kind.RESULT else step.number) and started[call] == 1
    }
    return {
        agent: _ending(steps, results.get(started_by(steps) or 0))
        for agent, steps in subagents.items()
    }


def _ending(steps: list[Step], result: Step | None) -> Ending:
    """Its own last steps say most. Then comes what its parent was told."""
    if bad := bad_ending(steps):
        other = "was cut off" if bad.stop is Stop.LENGTH else "gave up"
        return Ending(_BY_KIND.get(bad.kind, other), True)
    if result and result.status in _BY_STATUS:
        return _BY_STATUS[result.status]
    own = Turn(0, steps, {})
    if own.last.kind is Kind.INTERRUPT:
        return Ending("was stopped")
    if own.answer or own.closed or (result and _returned_after(result, own.last)):
        return Ending("finished")
    return Ending("no end recorded")


def _returned_after(result: Step, last: Step) -> bool:
    """A call that starts a subagent in the background returns well before it ends."""
    time = result.outcome.time if result.outcome and result.status is Status.OK else None
    return time is not None and last.time is not None and time >= last.time
