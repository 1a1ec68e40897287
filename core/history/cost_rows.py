"""A run's rows for `cost`: its requests, their sums over time, and what it lost money on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from msgspec.structs import asdict, astuple, replace

from .. import words
from ..diagnose.findings import LARGE
from ..model import Action, Charge, Diagnosis, Run, Step, Tokens, billed_charges, sum_known
from ..store.derived import QUARTER, Row
from ..usage.context import CHARACTERS_PER_TOKEN, all_requests
from ..usage.losses import (
    OTHER,
    LossSource,
    carrying_costs,
    fresh_session_savings,
    long_context_costs,
    miss_costs,
)
from ..usage.prices import Amount, added
from ..usage.timing import moment
from .occurrences.reading import Reading, is_quotable, whole


def request_rows(run: Run, diagnosis: Diagnosis) -> Iterator[Row]:
    """A run without usage has rows of unknowns. What its total misses may belong to any row."""
    times = {step.number: moment(step) for step in run.steps}
    started_at = min(filter(None, times.values()), default=None)
    charges = billed_charges(run) or [Charge(Tokens(), 1, total=True)]
    if charges[0].total:
        stretches = defaultdict(list)
        for each in all_requests(run):
            stretches[_quarter(each.time or times.get(each.step))].append(each)
        charges = [part for total in charges for part in _spread(total, list(stretches.values()))]
    for charge in charges:
        yield {
            "step": charge.step,
            "time": charge.time or times.get(charge.step) or started_at,
            "model": charge.model,
            "input_tokens": charge.tokens.input,
            "output_tokens": charge.tokens.output,
            "cache_read_tokens": charge.tokens.cache_read,
            "cache_write_tokens": charge.tokens.cache_write,
            **asdict(Amount(charge.cost_usd, charge.estimated, diagnosis.totals.lower_bound)),
        }


def _spread(total: Charge, stretches: Sequence[Sequence[Charge]]) -> Iterator[Charge]:
    """A harness's total, shared out over stretches of time by the tokens that were sent in them."""
    if len(stretches) < 2:
        yield total
        return
    sums = [0, *accumulate(sum(each.tokens.input or 1 for each in own) for own in stretches)]
    for (first, *_), (low, high) in zip(stretches, pairwise(sums), strict=True):
        counts = (n and n * high // sums[-1] - n * low // sums[-1] for n in astuple(total.tokens))
        cost = total.cost_usd and total.cost_usd * (high - low) / sums[-1]
        yield replace(
            total, tokens=Tokens(*counts), cost_usd=cost, step=first.step, time=first.time
        )


def spend_rows(requests: Sequence[Row]) -> list[Row]:
    alike = defaultdict(list)
    for row in requests:
        alike[_quarter(row["time"]), row["model"]].append(row)
    return [
        {
            "time": time,
            "model": model,
            "input_tokens": sum_known(row["input_tokens"] for row in rows),
            "output_tokens": sum_known(row["output_tokens"] for row in rows),
            **asdict(
                added(Amount(r["cost_usd"], r["cost_estimated"], r["lower_bound"]) for r in rows)
            ),
            "cost_usd": sum_known(row["cost_usd"] for row in rows),  # rounded only in the end
        }
        for (time, model), rows in alike.items()
    ]


def _quarter(time: float | None) -> float | None:
    return time and time // QUARTER * QUARTER


def loss_rows(reading: Reading) -> Iterator[Row]:
    """Where a source has no loss, one row without a cause says whether that is known."""
    run, repairs = reading.run, reading.repair_costs.items()
    by_source: dict[LossSource, list[tuple[int, str, Amount]] | None] = dict.fromkeys(LossSource)
    if reading.diagnosis.totals.cost_usd is not None:
        carried = carrying_costs(run, LARGE).items()
        by_source = {
            LossSource.INCIDENTS: [
                (each.evidence[0].step, each.kind, cost) for each, cost in repairs
            ],
            LossSource.CACHE_MISSES: miss_costs(run),
            LossSource.LARGE_RESULTS: [(n, _subject(reading, run.step(n)), c) for n, c in carried],
            LossSource.LONG_CONTEXTS: _all_for(OTHER, long_context_costs(run)),
            LossSource.EARLIER_TASKS: _all_for("change_of_task", fresh_session_savings(run)),
        }
    for source, found in by_source.items():
        for number, cause, cost in found or [(0, "", Amount(None if found is None else 0.0))]:
            step = run.step(min(number, len(run.steps))) if number else None
            yield asdict(cost) | {
                "source": source,
                "cause": cause,
                "step": step.number if step else 0,
                "time": step and moment(step),
                "tokens": step and step.facts.result_size // CHARACTERS_PER_TOKEN,
            }


def _all_for(cause: str, costs: dict[int, Amount] | None) -> list[tuple[int, str, Amount]] | None:
    return None if costs is None else [(step, cause, cost) for step, cost in costs.items()]


def _subject(reading: Reading, step: Step) -> str:
    """The file, the command or the outside tool that a result came from, if it is just one."""
    commands = [each for each in reading.commands(step) if each.program != "cd"]
    name = words.label(step) if step.facts.action is Action.OTHER else ""
    if len(commands) == 1 and commands[0].then != "|":
        name = whole(commands[0])
    if step.facts.action is Action.READ and not commands[1:]:
        name = reading.path(step) or name
    return name if is_quotable(name) and not step.facts.on_guide else OTHER
