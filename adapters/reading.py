"""A source's items, once for each pass of an import."""

from collections.abc import Callable, Iterator

from ..core.model import Item
from . import limits
from .files import items_in
from .registry import Adapter
from .source import Source

HELD_BYTES = 64 * limits.MB  # up to here, holding the items is better than parsing them again


class Reading:
    """Each iteration is one pass. `progress` is told the share done of all the `passes`."""

    def __init__(
        self,
        source: Source,
        format: str,
        adapter: Adapter,
        passes: int,
        progress: Callable[[float], None] | None,
    ) -> None:
        self._source, self._format, self._adapter = source, format, adapter
        self._progress, self._done, self._total = progress, 0.0, passes * source.size
        self._held: list[Item] = []
        source.on_progress = self._advance

    def __iter__(self) -> Iterator[Item]:
        if self._held:
            for item in self._held:
                self._advance(self._source.size / len(self._held))
                yield item
            return
        # Subagent files are of unknown size until they are read.
        fits = self._source.size <= HELD_BYTES and not self._source.subagents
        held = []
        for item in items_in(self._source, self._format, self._adapter):
            if fits:
                held.append(item)
            yield item
        self._held = held

    def _advance(self, count: float) -> None:
        self._done += count
        if self._progress:
            self._progress(min(1.0, self._done / self._total))
