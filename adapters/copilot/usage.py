"""Copilot CLI's usage, counted once.

Newer versions record each request whole. Older ones give only its output, and the rest as totals
when the process shuts down. No total covers the requests for compaction.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from ...core.model import Json, Purpose, Tokens, Usage
from ..shared.values import as_dict, as_int, as_str, dig

COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
OLD_COUNTS = ("input", "output", "cachedInput")


class Bill:
    def __init__(self) -> None:
        self.model: str | None = None  # for the versions whose replies do not name it
        self._itemised = False  # this process records each request whole
        self._needs_totals = False
        self._open: list[Usage] = []  # the requests of this process
        self._uncovered: list[Usage] = []  # by any total
        self._totals: list[Usage] = []
        self._last_totals: list[Usage] = []
        self._last_requests = 0

    def request(self, counts: Json, agent: str | None, time: float | None) -> Usage:
        self._itemised = True
        self._open.append(self._usage(counts, agent, time))
        return self._open[-1]

    def reply(self, data: dict[str, Json], agent: str | None) -> None:
        """A request with no input count would distort the context's size, so it is held back."""
        if not self._itemised:
            self._needs_totals = True
            counts = {key: data.get(key) for key in ("outputTokens", "model")}
            self._open.append(self._usage(counts, agent, None))

    def compaction(self, counts: Json, agent: str | None, time: float | None) -> Iterator[Usage]:
        usage = replace(self._usage(counts, agent, time), purpose=Purpose.COMPACTION)
        self._uncovered.append(usage)
        if not self._needs_totals:
            yield usage

    def resume(self) -> None:
        """Requests are still open if the last process was killed."""
        self._uncovered += self._open
        self._open, self._itemised = [], False

    def shutdown(self, data: dict[str, Json], time: float | None) -> None:
        metrics = as_dict(data.get("modelMetrics"))
        if not metrics:
            return
        requests = sum(as_int(dig(each, "requests", "count")) or 0 for each in metrics.values())
        # Some versions start again from zero when a session is resumed, and others count on.
        surplus = requests - len(self._open)
        if self._last_requests and abs(surplus - self._last_requests) < abs(surplus):
            self._last_totals = []
        self._totals += self._last_totals
        self._last_totals = [
            replace(self._usage(dig(each, "usage"), None, time), model=model)
            for model, each in metrics.items()
        ]
        self._last_requests, self._open = requests, []

    def totals(self) -> list[Usage]:
        """Totals replace a run's requests, so the requests that none covers are given as totals."""
        if not self._needs_totals:
            return []
        every = (*self._totals, *self._last_totals, *self._uncovered, *self._open)
        return [replace(usage, total=True) for usage in every]

    @property
    def lacks_input(self) -> bool:
        requests = (*self._uncovered, *self._open)
        return any(usage.tokens.input is None and not usage.purpose for usage in requests)

    def _usage(self, given: Json, agent: str | None, time: float | None) -> Usage:
        counts = as_dict(given)
        names = OLD_COUNTS if "input" in counts else COUNTS
        tokens = Tokens(*(as_int(counts.get(name)) for name in names))
        model = as_str(counts.get("model")) or self.model
        return Usage(tokens, model, partial=tokens.input is None, agent=agent, time=time)
