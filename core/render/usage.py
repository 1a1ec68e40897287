"""Where tokens, money and time went, as plain text and tables, for the terminal and the page."""

from collections.abc import Iterator
from heapq import nlargest
from typing import NamedTuple

from .. import words
from ..model import Kind, Run, Step, Totals
from ..usage.breakdown import Cost, Spend
from ..usage.context import CACHE_SECONDS, CacheMiss, Compaction
from ..usage.prices import missing_prices, missing_usage
from . import details

_ROWS = 8


class Table(NamedTuple):
    names: tuple[str, ...]  # its title, then its columns
    rows: list[tuple[str, ...]]  # costliest first
    left_out: int = 0


def spent(spend: Spend) -> str:
    """`12 calls · 3 min · 140k tokens · $0.41`."""
    totals, about = spend.totals, _about(spend)
    tokens = sum(filter(None, (totals.input_tokens, totals.output_tokens)))
    more = "+" if totals.lower_bound else ""
    return words.joined(
        words.plural(totals.tool_calls, "call"),
        None if totals.seconds is None else words.duration(totals.seconds),
        f"{about}{words.compact(tokens)}{more} tokens" if tokens else None,
        None if totals.cost_usd is None else words.price(totals),
    )


def time(cost: Cost) -> list[str]:
    """The whole, then its parts where they are known."""
    took = cost.time
    parts = {"model": took.model, "tools": took.tools, "between turns": took.between_turns}
    split = ", ".join(f"{name} {words.duration(part)}" for name, part in parts.items() if part)
    return [words.duration(cost.totals.seconds), *filter(None, [split])]


def events(cost: Cost) -> dict[str, list[str]]:
    misses = sorted(cost.cache_misses, key=lambda miss: -miss.tokens)
    return {
        "Cache misses": [_miss(miss) for miss in misses],
        "Compactions": [_compaction(event, cost) for event in cost.compactions],
    }


def splits(cost: Cost) -> list[Table]:
    agents = {
        f"subagent {number}, from step {spend.first_step}" if number else "main agent": spend
        for number, spend in cost.agents.items()
    }
    turns = {f"turn {n}, from step {spend.first_step}": spend for n, spend in cost.turns.items()}
    ways = {
        "By model": cost.models,
        "By turn": turns if len(turns) > 1 else {},
        "By agent": agents if len(agents) > 1 else {},
        "By tool": cost.tools,
    }
    priced = cost.totals.cost_usd is not None
    columns = ("calls", "input", "cached", "output", "cost", "time")
    return [
        Table((title, *columns), _costliest(parts, priced), max(0, len(parts) - _ROWS))
        for title, parts in ways.items()
        if parts
    ]


def slowest(run: Run) -> Table:
    calls = (step for step in run.steps if step.kind is Kind.CALL and (step.seconds or 0) >= 1)
    longest = nlargest(3, calls, key=lambda step: step.seconds or 0)
    rows: list[tuple[str, ...]] = [(_named(step), details.seconds(step)) for step in longest]
    return Table(("Slowest calls", "time"), rows)


def costliest_turn(turns: dict[int, Spend]) -> int | None:
    """By money, or else by tokens."""
    weights = {number: _weight(spend.totals)[:2] for number, spend in turns.items()}
    return max(weights, key=weights.__getitem__) if len(set(weights.values())) > 1 else None


def carried(run: Run, cost: Cost) -> Table:
    rows: list[tuple[str, ...]] = []
    for result in cost.carried[:5]:
        if result.share < 0.01:
            break
        rows.append(
            (
                _named(run.step(result.step)),
                f"~{words.compact(result.tokens)}",
                f"{result.requests:,}",
                f"~{words.compact(result.total)}",
                words.percent(result.share),
            )
        )
    return Table(("Results that cost most to carry", "tokens", "times", "in all", "of input"), rows)


def caveats(run: Run, cost: Cost) -> Iterator[str]:
    totals = cost.totals
    if not run.header.charges:
        yield "This trace records no usage. What is marked ~ is estimated from sizes of text."
    elif cost.from_sizes:
        yield "Only totals are recorded. Their split (~) is estimated from sizes of text."
    elif totals.cost_estimated:
        yield "~ is an estimate: money from list prices, a result's tokens from its size."
    if totals.lower_bound:
        yield "+ is a lower bound: some tokens or prices are not in the record."
    for gap in (*missing_usage(run), *missing_prices(run)):
        yield f"{gap.statement} {gap.how_to_fill}"
    if run.header.charges and cost.tools:
        yield "A tool's tokens and cost are those of the model requests that called it."


def _named(step: Step) -> str:
    return f"step {step.number}  {words.label(step)}  {details.brief(step)}"


def _about(figures: Spend | Cost) -> str:
    return "~" if figures.from_sizes else ""


def _miss(miss: CacheMiss) -> str:
    note = f"step {miss.step}: {words.compact(miss.tokens)} tokens sent again uncached"
    if miss.model_changed:
        return note + ", to another model"
    if miss.idle_seconds and miss.idle_seconds >= CACHE_SECONDS:
        return note + f", after {words.duration(miss.idle_seconds)}"
    return note


def _compaction(compaction: Compaction, cost: Cost) -> str:
    before, after = (
        _about(cost) + words.compact(tokens) if tokens else "unknown"
        for tokens in (compaction.tokens_before, compaction.tokens_after)
    )
    return f"step {compaction.step}: context from {before} to {after}"


def _costliest(parts: dict[str, Spend], priced: bool) -> list[tuple[str, ...]]:
    ranked = sorted(parts.items(), key=lambda part: _weight(part[1].totals), reverse=True)
    return [(words.one_line(name), *_figures(spend, priced)) for name, spend in ranked[:_ROWS]]


def _weight(totals: Totals) -> tuple[float, ...]:
    return (totals.cost_usd or 0, totals.input_tokens or 0, totals.seconds or 0, totals.tool_calls)


def _figures(spend: Spend, priced: bool) -> tuple[str, ...]:
    totals = spend.totals
    read, written = (
        "" if count is None else _about(spend) + words.compact(count)
        for count in (totals.input_tokens, totals.output_tokens)
    )
    cached = totals.cache_read_tokens
    return (
        f"{totals.tool_calls:,}" if totals.tool_calls else "",
        read,
        words.percent(cached / totals.input_tokens) if cached and totals.input_tokens else "",
        written,
        words.price(totals) if priced and (read or totals.cost_usd) else "",
        "" if totals.seconds is None else words.duration(totals.seconds),
    )
