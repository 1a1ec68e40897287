"""The timeline as the page nests it: turns, the subagents in them, and a row for each step."""

from collections import Counter
from itertools import groupby
from typing import NamedTuple

from ... import words
from ...diagnose.rules.failed_call import bad_ending
from ...model import Kind, Run, Status, Step, Stop, Turn, by_agent, started_by
from ...usage.timing import model_waits, span
from .. import usage
from ..filters import FileIndex
from ..report import Entry, Report
from .charts import Bar, bar

_DEEPEST = 4  # deeper subagents are drawn at this depth
_SHORT = 150  # steps; a longer run opens only at its end and where it is cited
_FILTERS = {
    "cited": "Cited steps",
    "incident": "Incident steps",
    "risk": "Risk steps",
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


def turns(report: Report) -> list[Group]:
    waits = model_waits(report.run)
    groups = []
    for number, entries in groupby(report.entries, lambda entry: entry.turn):
        times = span(report.turns[number].own)
        rows = [_row(entry, times, waits.get(entry.step.number, 0)) for entry in entries]
        turn = _group(report, f"Turn {number}", usage.spent(report.turn_spend[number]), rows, 0)
        is_open = turn.open or number == max(report.turns)
        groups.append(turn._replace(open=is_open, went_wrong=number in report.incident_in))
    return groups


def filters(report: Report) -> list[tuple[str, str, int]]:
    """Each kind of step that this run has, with its label and its count."""
    counts = Counter(kind for entry in report.entries for kind in entry.kinds)
    return [(kind, label, counts[kind]) for kind, label in _FILTERS.items() if counts[kind]]


def size(run: Run) -> str:
    """With the count of failures that the filter and the headings have, not the harness's."""
    failed = sum(step.failed for step in run.steps)
    calls = sum(step.kind is Kind.CALL for step in run.steps)
    steps = words.plural(len(run.steps), "step") + (f" ({failed:,} failed)" if failed else "")
    return f"{steps}, {words.plural(calls, 'tool call')}"


def _row(entry: Entry, turn: tuple[float, float] | None, wait: float) -> Row:
    step, bars = entry.step, []
    if turn and turn[1] > turn[0] and step.time is not None:
        start, length = step.time - turn[0], turn[1] - turn[0]
        if wait:
            bars.append(bar(start - wait, start, length, "model"))
        if step.kind is Kind.CALL:
            style = "failed" if step.failed else "tool"
            bars.append(bar(start, start + (step.seconds or 0), length, style))
    return Row(entry, bars)


def _group(report: Report, name: str, spent: str, rows: list[Row], depth: int) -> Group:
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
        or any(row.entry.incidents or row.entry.risks for row in rows)
        or len(report.entries) <= _SHORT,
        items=_nested(report, rows, depth),
    )


def _nested(report: Report, rows: list[Row], depth: int) -> list[Row | Group]:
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
            spent = usage.spent(report.agent_spend[agent])
            group = _group(report, f"Subagent {agent}", spent, owned, depth + 1)
            items.append(group._replace(agent=agent, about=_title(report, owned) or group.about))
        else:
            items += owned
    return items


def _title(report: Report, rows: list[Row]) -> str:
    """A call that gives its subagent a short description has that as its first line."""
    call = started_by([row.entry.step for row in rows])
    line = report.run.step(call).line if call in report.with_text and call else None
    title, found, _ = (line or "").partition(":\n")
    return title if found and "\n" not in title else ""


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


def endings(report: Report) -> dict[int, Ending]:
    run = report.run
    subagents = by_agent(s for s in run.steps if s.agent and s.number in report.in_scope)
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
