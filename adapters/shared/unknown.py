"""Records that an adapter does not know. A newer harness may write them, so they are a gap."""

from collections.abc import Iterable, Iterator

from ...core.model import Gap, Item, Place
from ...core.words import plural

ItemOrUnknown = Item | Place  # a reader yields the place of each record that it does not know


def with_unknown_as_gap(items: Iterable[ItemOrUnknown]) -> Iterator[Item]:
    places = []
    for item in items:
        if isinstance(item, Place):
            places.append(item)
        else:
            yield item
    if places:
        first = places[0]
        where = f"line {first.line} {first.pointer}".strip() + f" of {first.part}" * bool(
            first.part
        )
        yield Gap(
            "unknown_records",
            f"This version of rundebug passed over {plural(len(places), 'record')} of a type that "
            f"it does not know, from {where}.",
            "Look there in the file.",
        )
