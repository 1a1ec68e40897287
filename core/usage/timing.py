"""When steps began and ended, and how long they took."""

from collections.abc import Iterable

from ..model import IDLE, Kind, Run, Step


def moment(step: Step) -> float | None:
    """When a step began or, where only results are timed, when it ended."""
    return step.outcome.time if step.time is None and step.outcome else step.time


def span(steps: Iterable[Step]) -> tuple[float, float] | None:
    """When the work in these steps began and ended."""
    times = [
        time
        for step in steps
        if step.kind not in IDLE
        for time in (step.time, step.outcome.time if step.outcome else None)
        if time is not None
    ]
    return (min(times), max(times)) if len(times) > 1 else None


def elapsed(steps: Iterable[Step]) -> float | None:
    times = span(steps)
    return times[1] - times[0] if times else None


def covered(spans: Iterable[tuple[float, float]]) -> float:
    """The seconds within any of these spans, which overlap where calls ran at once."""
    seconds, reached = 0.0, float("-inf")
    for start, end in sorted(spans):
        seconds += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return round(seconds, 3)


def model_waits(run: Run) -> dict[int, float]:
    """For each reply and call, the seconds since anything else happened to its agent."""
    latest: dict[int, float] = {}
    waits = {}
    for step in run.steps:
        if step.time is None:
            continue
        since = latest.get(step.agent, step.time)
        if step.kind in (Kind.CALL, Kind.REPLY):
            waits[step.number] = max(0.0, step.time - since)
        latest[step.agent] = max(since, step.time + (step.seconds or 0))
    return waits
