"""Which stored runs a view is about, and in what order."""

from collections.abc import Callable, Collection, Iterable

from msgspec import Struct

from ..model import Verdict
from .summary import Summary


class Filter(Struct, frozen=True):
    """A run must meet every condition that is set."""

    project_keys: Collection[str | None] | None = None
    since: float | None = None
    until: float | None = None
    format: str | None = None
    verdicts: Collection[Verdict] = ()
    incidents: Collection[str] = ()  # kinds, of which one is enough
    text: str | None = None

    def admits(self, run: Summary) -> bool:
        return (
            (self.project_keys is None or run.project_key in self.project_keys)
            and (self.since is None or (run.ended_at is not None and run.ended_at >= self.since))
            and (self.until is None or (run.started_at is not None and run.started_at < self.until))
            and self.format in (None, run.format)
            and (not self.verdicts or run.verdict in self.verdicts)
            and (not self.incidents or any(kind in run.incidents for kind in self.incidents))
            and (not self.text or self.text.casefold() in _text(run).casefold())
        )


def _text(run: Summary) -> str:
    message = run.trouble.message if run.trouble else None
    return "\n".join(filter(None, (run.title, run.project, run.summary, message)))


def _cost(run: Summary) -> float:
    return -1.0 if run.totals.cost_usd is None else run.totals.cost_usd


ORDERS: dict[str, Callable[[Summary], tuple[float, ...]]] = {
    "when": lambda run: (run.stored_at if run.ended_at is None else run.ended_at,),
    "cost": lambda run: (_cost(run),),
    "incidents": lambda run: (run.incident_count, _cost(run)),
}


def ordered(summaries: Iterable[Summary], by: str) -> list[Summary]:
    """The latest, costliest or most troubled first."""
    return sorted(summaries, key=ORDERS[by], reverse=True)
