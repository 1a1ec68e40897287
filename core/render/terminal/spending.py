"""The screen of `cost` with no run: where the money of many sessions went."""

from collections.abc import Iterator, Sequence

from ... import words
from ...history.spending import Loss, Part, Saving, SessionCost, Spending
from ...usage.losses import LONG_CONTEXT, LossSource
from ...usage.prices import Amount
from .history import no_runs
from .layout import BLANK, INDENT, Line, Screen, aside, field, heading, more_in_json, table

_ROWS = 8
_LARGE_ROWS = 5
_NAMES = 15
_LONG = words.compact(LONG_CONTEXT)
_LOST_ON = {
    LossSource.LONG_CONTEXTS: f"for tokens past the first {_LONG} of a request",
    LossSource.EARLIER_TASKS: "that a fresh session would have saved",
}
_COLUMNS = ("sessions", "input", "output", "cost")


def render_spending(spending: Spending, has_runs: bool, program: str) -> Screen:
    total = spending.total
    if not total.sessions:
        return Screen([no_runs(has_runs, program)])
    days = [day.name for day in spending.days if day.name]
    span = " to ".join(dict.fromkeys(days[-1:] + days[:1]))
    counted = words.plural(total.sessions, "session")
    lines = [heading(words.joined(counted, span, words.cost(total.cost))), BLANK]
    for source in LossSource:
        name, lost = source.replace("_", " ").capitalize(), spending.lost[source]
        about = f" {_LOST_ON[source]}" if lost.cost_usd and source in _LOST_ON else ""
        if source is LossSource.EARLIER_TASKS and _lost(lost, total.cost) == "none":
            about += " found"
        lines.append(field(name, _lost(lost, total.cost) + about, _NAMES))
    if spending.savings:
        lines += [BLANK, heading("What would have saved most")]
    for rank, saving in enumerate(spending.savings, 1):
        lines += _saving(rank, saving, program)
    lines += _splits(spending)
    lines += _sessions(spending.sessions, total.cost)
    lines += _large(spending.large, several_projects=len(spending.projects) > 1)
    return Screen([*lines, BLANK, *map(aside, _caveats(spending))], max_width=90)


def _lost(lost: Amount, total: Amount) -> str:
    if not (lost.cost_usd and total.cost_usd):
        return "unknown" if lost.cost_usd is None or lost.lower_bound else "none"
    return f"{_money(lost)} ({words.percent(lost.cost_usd / total.cost_usd)})"


def _money(amount: Amount) -> str:
    marks = "~" if amount.cost_estimated else ""
    return ("at least " if amount.lower_bound else "") + marks + words.money(amount.cost_usd or 0)


def _saving(rank: int, saving: Saving, program: str) -> Iterator[Line]:
    sessions = words.plural(saving.sessions, "session")
    sessions += f" of {saving.project}" if saving.project else ""
    yield Line(words.one_line(saving.change), lead=((f"{rank}. ", "bold"),), height=None)
    went = f"{_money(saving.cost)} went on {saving.what}, in {sessions}."
    yield Line(words.one_line(went[0].upper() + went[1:]), "dim", INDENT, height=None)
    yield Line(f"{program} timeline {saving.run_id} --step {saving.step}", "cyan", INDENT)


def _splits(spending: Spending) -> Iterator[Line]:
    ways = {"By day": spending.days, "By project": spending.projects, "By model": spending.models}
    rows = {title: [_row(part) for part in parts[:_ROWS]] for title, parts in ways.items()}
    every = [row for each in rows.values() for row in each]
    for title, parts in ways.items():
        yield from (BLANK, *table((title, *_COLUMNS), rows[title], every))
        yield from more_in_json(len(parts) - len(rows[title]))


def _row(part: Part) -> tuple[str, ...]:
    counts = (part.input_tokens, part.output_tokens)
    return (
        words.one_line(part.name or "(unknown)"),
        f"{part.sessions:,}",
        *("" if count is None else words.compact(count) for count in counts),
        words.price(part.cost),
    )


def _sessions(sessions: Sequence[SessionCost], total: Amount) -> list[Line]:
    rows = [
        (
            f"{each.run_id}  {words.session_name(each.project, each.title)}",
            f"{each.turns:,}",
            f"{each.incidents:,}",
            words.price(each.cost),
        )
        for each in sessions[:_ROWS]
    ]
    names = ("By session", "turns", "incidents", "cost")
    lines = [BLANK, *table(names, rows)]
    if (more := len(sessions) - len(rows)) and total.cost_usd:
        share = sum(each.cost.cost_usd or 0 for each in sessions[:_ROWS]) / total.cost_usd
        told = f"These {len(rows)} are {words.percent(share)} of the cost"
        return [*lines, aside(f"  {told}, with {more:,} more in --json")]
    return [*lines, *more_in_json(more)]


def _large(results: Sequence[Loss], several_projects: bool) -> list[Line]:
    rows = [
        (
            words.one_line(words.joined(each.cause, each.project if several_projects else None)),
            words.compact(each.tokens or 0),
            f"{each.count:,}",
            f"{each.sessions:,}",
            words.price(each.cost),
        )
        for each in results[:_LARGE_ROWS]
    ]
    names = ("Large results", "tokens", "times", "sessions", "cost")
    return [BLANK, *table(names, rows)] if rows else []


def _caveats(spending: Spending) -> Iterator[str]:
    if any(amount.cost_estimated for amount in (spending.total.cost, *spending.lost.values())):
        yield "~ is an estimate: money from list prices, a result's tokens from its size."
    if spending.total.cost.lower_bound:
        yield "+ is a lower bound: some tokens or prices are not in the record."
    if spending.unpriced:
        yield f"The cost of {words.plural(spending.unpriced, 'session')} is unknown."
