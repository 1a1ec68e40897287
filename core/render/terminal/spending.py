"""The screen of `cost` with no run: the total, what would have saved most, then the splits."""

from collections.abc import Iterator, Sequence

from ... import words
from ...history.savings import Saving
from ...history.spending import Part, SessionCost, Spending
from ...history.summary import Source
from ...usage.amounts import Amount
from .layout import BLANK, Line, Screen, aside, field, heading, more_in_json, table
from .runs import named, no_runs

_ROWS = 8
_NAMES = 15
_COLUMNS = ("sessions", "input", "output", "cost")


def render_spending(spending: Spending, stored: int, program: str) -> Screen:
    total = spending.total
    if not total.sessions:
        return Screen([no_runs(stored, program)])
    days = [day.name for day in spending.days if day.name]
    span = " to ".join(dict.fromkeys(days[-1:] + days[:1]))
    counted = words.plural(total.sessions, "session")
    lines = [heading(words.joined(counted, span, words.cost(total.cost))), BLANK]
    for source in Source:
        name = source.replace("_", " ").capitalize()
        lines.append(field(name, _lost(spending.lost[source], total.cost), _NAMES))
    if spending.savings:
        lines += [BLANK, heading("What would have saved most")]
    for rank, saving in enumerate(spending.savings, 1):
        lines += _saving(rank, saving, program)
    lines += _splits(spending)
    lines += _sessions(spending.sessions)
    return Screen([*lines, BLANK, *map(aside, _caveats(spending))], max_width=90)


def _lost(lost: Amount, total: Amount) -> str:
    if not (lost.cost_usd and total.cost_usd):
        return "unknown" if lost.cost_usd is None or lost.lower_bound else "none"
    return f"{_money(lost)} ({words.percent(lost.cost_usd / total.cost_usd)})"


def _money(amount: Amount) -> str:
    marks = "at least " * amount.lower_bound + "~" * amount.cost_estimated
    return marks + words.money(amount.cost_usd or 0)


def _saving(rank: int, saving: Saving, program: str) -> Iterator[Line]:
    indent = (("   ", ""),)
    sessions = words.plural(saving.sessions, "session")
    yield Line(words.one_line(saving.change), lead=((f"{rank}. ", "bold"),), height=None)
    went = f"{_money(saving.cost)} went on {saving.what}, in {sessions}."
    yield Line(words.one_line(went[0].upper() + went[1:]), "dim", indent, height=None)
    yield Line(f"{program} timeline {saving.run_id} --step {saving.step}", "cyan", indent)


def _splits(spending: Spending) -> Iterator[Line]:
    ways = {"By day (UTC)": spending.days, "By project": spending.projects}
    ways["By model"] = spending.models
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


def _sessions(sessions: Sequence[SessionCost]) -> list[Line]:
    rows = [
        (
            f"{each.run_id}  {named(each.project, each.title)}",
            f"{each.turns:,}",
            f"{each.incidents:,}",
            words.price(each.cost),
        )
        for each in sessions[:_ROWS]
    ]
    names = ("By session", "turns", "incidents", "cost")
    return [BLANK, *table(names, rows), *more_in_json(len(sessions) - len(rows))]


def _caveats(spending: Spending) -> Iterator[str]:
    if any(amount.cost_estimated for amount in (spending.total.cost, *spending.lost.values())):
        yield "~ is an estimate: money from list prices, a result's tokens from its size."
    if spending.total.cost.lower_bound:
        yield "+ is a lower bound: some tokens or prices are not in the record."
    if spending.unpriced:
        yield f"The cost of {words.plural(spending.unpriced, 'session')} is unknown."
