"""Where a run's tokens, money and time went."""

from msgspec import Struct

from ..model import Kind, Run, Totals, sum_known, totals_of
from .carry import Carried, carried
from .context import CacheMiss, Compaction, cache_misses, compactions, from_sizes, requests
from .spend import Spend, spend_by_agent, spend_by_model, spend_by_tool, spend_by_turn
from .timing import covered, model_waits, span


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
    worked = [times for turn in run.turns if (times := span(turn.steps))]
    whole = totals_of(run).seconds
    return Time(
        model=sum_known(waits.get(step.number) for step in main),
        tools=covered(calls) if calls else None,
        between_turns=max(0.0, whole - covered(worked)) if whole and len(worked) > 1 else None,
    )
