"""Walks decoded JSON, and says which name labels each value."""

from collections.abc import Iterator

from ..model import Json

_NAME_KEYS = ("name", "Name", "key", "Key")
_VALUE_KEYS = ("value", "Value", "default")


def labelled_entries(name: str, entries: dict[str, Json]) -> Iterator[tuple[str, str, Json]]:
    """Each key, label and value. In {"name": "DB_PASSWORD", "value": ...} a field is the label."""
    names = (entries.get(key) for key in _NAME_KEYS)
    name = next((value for value in names if isinstance(value, str)), name)
    for key, value in entries.items():
        yield key, name if key in _VALUE_KEYS else key, value


def labelled_items(name: str, items: list[Json]) -> Iterator[tuple[str, Json]]:
    """Each label and item. In ["--password", ...] the item before is the label."""
    for before, item in zip([None, *items], items, strict=False):
        is_flag = isinstance(before, str) and before.startswith("-") and "=" not in before
        yield str(before) if is_flag else name, item


def strings(value: Json) -> Iterator[tuple[str, str]]:
    """Every string in a value, keys too, each after its label."""
    pending = [("", value)]
    while pending:
        name, value = pending.pop()
        if isinstance(value, str):
            yield name, value
        elif isinstance(value, dict):
            for key, label, item in labelled_entries(name, value):
                pending += [("", key), (label, item)]
        elif isinstance(value, list):
            pending += labelled_items(name, value)
            if all(isinstance(item, str) for item in value):
                yield "", " ".join(value)  # perhaps the words of a command
