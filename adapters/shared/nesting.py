"""What formats need whose records nest: the places of inner objects, and subagents' items."""

from collections.abc import Iterable, Iterator

from ...core.model import Event, Item, Json, Place, Usage
from .content import within
from .values import as_list, dig


def listed(owner: Json, place: Place, *keys: str) -> Iterator[tuple[dict[str, Json], Place]]:
    """Each object in the list under `keys`, with its place."""
    for index, each in enumerate(as_list(dig(owner, *keys))):
        if isinstance(each, dict):
            yield each, within(place, *keys, index)


def of_subagent(items: Iterable[Item], agent: str, parent_call: str | None) -> Iterator[Item]:
    """Give a subagent these items, but for those that a subagent of its own already has."""
    for item in items:
        if isinstance(item, Event | Usage) and item.agent is None:
            item.agent = agent
            if isinstance(item, Event):
                item.parent_call = parent_call
        yield item
