"""Where a run's tokens, money and time went: by turn, agent, model and tool."""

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
from .context import (
    CacheMiss,
    Carried,
    Compaction,
    all_requests,
    cache_misses,
    carried,
    compactions,
    from_sizes,
    requests,
)
from .timing import covered, elapsed, model_waits, span

_NO_TOOL = "(no tool)"
_UNKNOWN_MODEL = "(unknown model)"


class Spend(Struct, frozen=True):
    """What one part of a run used."""

    totals: Totals
    from_sizes: bool  # its tokens and cost are a share of the total, estimated from sizes of text
    first_step: int | None = None


def spend_by_turn(run: Run) -> dict[int, Spend]:
    """Each turn, with its subagents. Its time is the main agent's, since they can outlive it."""
    parts = {turn.number: turn.steps for turn in run.turns}
    turn_of = {step.number: number for number, steps in parts.items() for step in steps}
    charges = defaultdict(list)
    for charge in billed_charges(run) if len(parts) == 1 else billed_requests(run):
        charges[turn_of.get(charge.step, max(parts))].append(charge)
    sized = len(parts) > 1 and _is_shared_out(run)
    return {
        turn.number: _spend(run, turn.steps, charges[turn.number], elapsed(turn.own), sized)
        for turn in run.turns
    }


def spend_by_agent(run: Run) -> dict[int, Spend]:
    parts = by_agent(run.steps)
    itemised = {charge.agent for charge in billed_charges(run)} >= parts.keys()
    charges = defaultdict(list)
    for charge in billed_charges(run) if itemised else billed_requests(run):
        charges[charge.agent].append(charge)
    sized = not itemised and _is_shared_out(run)
    seconds = {agent: elapsed(steps) for agent, steps in parts.items()}
    seconds[0] = sum_known(elapsed(turn.own) for turn in run.turns)  # without its idle time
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


def billed_requests(run: Run) -> list[Charge]:
    """The requests, or none if no usage is recorded: spend is never estimated from sizes alone."""
    return all_requests(run) if run.header.charges else []


def _is_shared_out(run: Run) -> bool:
    return bool(run.header.charges) and from_sizes(run)


def _responses(run: Run) -> Iterator[tuple[Charge, list[Step]]]:
    """Each request with the replies and calls that it wrote."""
    charges = billed_requests(run)
    written: list[list[Step]] = [[] for _ in charges]
    starting: dict[int, dict[int, int]] = defaultdict(dict)
    for index, charge in enumerate(charges):
        if charge.purpose is None:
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
    header = replace(run.header, charges=tuple(charges), gaps=())
    part = replace(run, steps=tuple(steps), header=header)
    used = replace(totals_of(part), seconds=seconds and round(seconds, 3))
    return Spend(used, sized, steps[0].number if steps else None)


class Time(Struct, frozen=True):
    """The main agent's seconds. A call's time includes any wait for approval."""

    model: float | None
    tools: float | None
    between_turns: float | None


class ContextSize(Struct, frozen=True):
    step: int
    agent: int
    tokens: int


class Cost(Struct, frozen=True):
    run_id: str
    format: str
    totals: Totals
    from_sizes: bool  # no single request is recorded, so `context` and `carried` are estimates
    time: Time
    turns: dict[int, Spend]
    models: dict[str, Spend]
    tools: dict[str, Spend]  # each has the requests that called it, and its calls' own time
    agents: dict[int, Spend]  # 0 is the main agent
    context: tuple[ContextSize, ...]
    cache_misses: tuple[CacheMiss, ...]
    compactions: tuple[Compaction, ...]
    carried: tuple[Carried, ...]  # costliest first


def breakdown(run: Run) -> Cost:
    return Cost(
        run_id=run.id,
        format=run.header.format,
        totals=totals_of(run),
        from_sizes=from_sizes(run),
        time=_time(run),
        turns=spend_by_turn(run),
        models=spend_by_model(run),
        tools=spend_by_tool(run),
        agents=spend_by_agent(run),
        context=tuple(
            ContextSize(charge.step, charge.agent, charge.tokens.input)
            for charge in requests(run)
            if charge.tokens.input
        ),
        cache_misses=tuple(cache_misses(run)),
        compactions=tuple(compactions(run)),
        carried=tuple(carried(run)),
    )


def _time(run: Run) -> Time:
    main = [step for step in run.steps if step.agent == 0]
    waits = model_waits(run)
    calls = [times for step in main if step.kind is Kind.CALL and (times := span([step]))]
    worked = [times for turn in run.turns if (times := span(turn.own))]
    whole = totals_of(run).seconds
    return Time(
        model=sum_known(waits.get(step.number) for step in main),
        tools=covered(calls) if calls else None,
        between_turns=max(0.0, whole - covered(worked)) if whole and len(worked) > 1 else None,
    )
