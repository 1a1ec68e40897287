"""A run's bill shared out among its turns, agents, models and tools."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ..model import (
    Charge,
    Kind,
    Run,
    Step,
    Tokens,
    Totals,
    billed_charges,
    by_agent,
    sum_known,
    totals_of,
)
from . import context
from .timing import elapsed, model_waits

_NO_TOOL = "(no tool)"
_UNKNOWN_MODEL = "(unknown model)"


class Spend(Struct, frozen=True):
    """What one part of a run used."""

    totals: Totals
    from_sizes: bool  # its tokens and cost are a share of the bill, estimated from sizes of text
    first_step: int | None = None


def spend_by_turn(run: Run) -> dict[int, Spend]:
    """Each turn, with its subagents."""
    parts = {turn.number: turn.steps for turn in run.turns}
    turn_of = {step.number: number for number, steps in parts.items() for step in steps}
    charges = defaultdict(list)
    for charge in billed_charges(run) if len(parts) == 1 else _requests(run):
        charges[turn_of.get(charge.step, len(parts))].append(charge)
    sized = len(parts) > 1 and _is_shared_out(run)
    return {n: _spend(run, steps, charges[n], elapsed(steps), sized) for n, steps in parts.items()}


def spend_by_agent(run: Run) -> dict[int, Spend]:
    parts = by_agent(run.steps)
    itemised = {charge.agent for charge in billed_charges(run)} >= parts.keys()
    charges = defaultdict(list)
    for charge in billed_charges(run) if itemised else _requests(run):
        charges[charge.agent].append(charge)
    sized = not itemised and _is_shared_out(run)
    seconds = {agent: elapsed(steps) for agent, steps in parts.items()}
    seconds[0] = sum_known(elapsed(turn.steps) for turn in run.turns)  # without its idle time
    return {n: _spend(run, steps, charges[n], seconds[n], sized) for n, steps in parts.items()}


def spend_by_model(run: Run) -> dict[str, Spend]:
    charges: dict[str | None, list[Charge]] = defaultdict(list)
    steps: dict[str | None, list[Step]] = defaultdict(list)
    for charge in billed_charges(run):
        charges[charge.model].append(charge)
    for charge, written in _responses(run):
        steps[charge.model] += written
    waits = model_waits(run)
    return {
        model or _UNKNOWN_MODEL: _spend(
            run, steps[model], billed, sum_known(waits.get(s.number) for s in steps[model]), False
        )
        for model, billed in charges.items()
    }


def spend_by_tool(run: Run) -> dict[str, Spend]:
    charges: dict[str, list[Charge]] = defaultdict(list)
    calls: dict[str, list[Step]] = defaultdict(list)
    for step in run.steps:
        if step.kind is Kind.CALL:
            calls[step.tool or _NO_TOOL].append(step)
    for charge, written in _responses(run):
        tools = [step.tool or _NO_TOOL for step in written if step.kind is Kind.CALL] or [_NO_TOOL]
        for tool in tools:
            charges[tool].append(_part(charge, len(tools)))
    sized = _is_shared_out(run)
    return {
        tool: _spend(
            run, calls[tool], charges[tool], sum_known(s.seconds for s in calls[tool]), sized
        )
        for tool in dict.fromkeys([*calls, *charges])
    }


def _requests(run: Run) -> list[Charge]:
    """The requests, unless nothing is billed: sizes alone make no bill."""
    return context.requests(run) if run.header.charges else []


def _is_shared_out(run: Run) -> bool:
    return bool(run.header.charges) and context.from_sizes(run)


def _responses(run: Run) -> Iterator[tuple[Charge, list[Step]]]:
    """Each request with the replies and calls that it wrote."""
    charges = _requests(run)
    written: list[list[Step]] = [[] for _ in charges]
    starting: dict[int, dict[int, int]] = defaultdict(dict)
    for index, charge in enumerate(charges):
        starting[charge.step][charge.agent] = index
    current: dict[int, int] = {}
    for step in run.steps:
        current.update(starting.get(step.number, {}))
        if step.kind in (Kind.CALL, Kind.REPLY) and step.agent in current:
            written[current[step.agent]].append(step)
    return zip(charges, written, strict=True)


def _part(charge: Charge, parts: int) -> Charge:
    whole = charge.tokens
    counts = (whole.input, whole.output, whole.cache_read, whole.cache_write)
    return replace(
        charge,
        tokens=Tokens(*(count and round(count / parts) for count in counts)),
        cost_usd=charge.cost_usd and charge.cost_usd / parts,
    )


def _spend(
    run: Run, steps: Sequence[Step], charges: Iterable[Charge], seconds: float | None, sized: bool
) -> Spend:
    part = replace(run, steps=tuple(steps), header=replace(run.header, charges=tuple(charges)))
    used = replace(totals_of(part), seconds=seconds and round(seconds, 3))
    return Spend(used, sized, steps[0].number if steps else None)
