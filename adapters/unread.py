"""The text in raw records that no event holds. A secret's label may stand only there."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby, pairwise, repeat

from ..core.model import Event, Item, Json, Omitted
from ..core.redact.labels import Label, label_of
from .shared.values import decoded

SHORTEST = 8  # the redactor learns nothing from less
MOST_HASHES = 400_000  # beyond these, a text that comes again is only read again
CONTEXT = 3  # lines on each side of a new one, since a label can stand apart from its value
MARGIN = " \t+-0123456789→"  # copies of a file differ in line numbers and the marks of a diff
# An id, a path, a signature, an image or a time. Without a label, it tells of no secret.
BARE_VALUE = re.compile(r"[\w+/.-]*+=*+|\d[\d:.TZ+-]*+|data:[\w/+.-]++;base64,\S*+", re.ASCII)
# Fields that most records have. Passing over them by name halves the time.
BOOKKEEPING = frozenset(
    {"type", "role", "model", "usage", "timestamp", "version", "cwd", "gitBranch", "userType"}
    | {"id", "uuid", "parentUuid", "sessionId", "requestId", "tool_use_id", "call_id", "signature"}
)
STRING = r'"((?:[^"\\]++|\\.)*+)'
FIELD = re.compile(rf'(?:{STRING}"\s*+:\s*+)?{STRING}"?')


class Unread:
    """Records repeat most of their text, so it remembers what events and earlier records held."""

    def __init__(self, seen: Iterable[int] = ()) -> None:
        self.seen = set(seen)  # hashes of texts, and of each line with the one before it

    def note(self, item: Item) -> None:
        """The redactor reads an event itself, also one that the run leaves out."""
        if isinstance(item, Omitted) and isinstance(item.values, list):
            for each in item.values:
                self.note(each)
        elif isinstance(item, Event):
            said = [item.text, item.thinking, item.result and item.result.text, item.arguments]
            for text in self._strings(said):
                if isinstance(text, str):
                    self._remember(_line_hashes(text.split("\n")))

    def values_in(self, raw: Json) -> Iterator[Json]:
        """What is new in a record: texts, and fields whose name is the label of a secret."""
        for value in self._strings(raw):
            if not isinstance(value, str):
                yield value
            elif text := self._new_lines(value):
                yield text

    def _strings(self, raw: Json) -> list[str | dict[str, str]]:
        found: list[str | dict[str, str]] = []
        pending, seen = [raw], self.seen
        while pending:
            for name, value in _entries(pending.pop()):
                if name in BOOKKEEPING:
                    continue
                if type(value) is str and len(value) >= SHORTEST:
                    if _is_label(name):
                        found.append({name: value})
                    if (key := hash(value)) in seen or BARE_VALUE.fullmatch(value):
                        continue
                    self._remember([key])
                    if value[0] == "{" and isinstance(inner := decoded(value), dict):
                        pending.append(inner)
                    else:
                        found.append(value)
                elif type(value) is dict or (value and type(value) is list):
                    pending.append(value)
        return found

    def _new_lines(self, text: str) -> str:
        lines = text.split("\n")
        hashes = _line_hashes(lines)
        if self.seen.issuperset(hashes):
            return ""
        kept: list[str] = []
        start = end = 0
        for is_seen, stretch in groupby(hashes, self.seen.__contains__):
            stop = start + len(list(stretch))
            if not is_seen:
                kept += lines[max(end, start - CONTEXT) : stop + CONTEXT]
                end = stop + CONTEXT
            start = stop
        self._remember(hashes)
        return "\n".join(kept)

    def _remember(self, hashes: list[int]) -> None:
        if len(self.seen) < MOST_HASHES:
            self.seen.update(hashes)


def fields_in(damaged: str) -> Json:
    """What can still be read of a line that is not valid JSON."""
    if not damaged.lstrip().startswith(("{", "[", '"')):
        return damaged
    return [{name: decoded(f'"{text}"') or text} for name, text in FIELD.findall(damaged)]


def _entries(value: Json) -> Iterable[tuple[str, Json]]:
    if isinstance(value, dict):
        if "value" in value and isinstance(name := value.get("name", value.get("key")), str):
            return [*value.items(), (name, value["value"])]
        return value.items()
    if not isinstance(value, list):
        return [("", value)]
    if all(map(isinstance, value, repeat(str))):  # the lines of a patch, or a command's words
        return [("", ("\n" if any(" " in each for each in value) else " ").join(value))]
    return zip(repeat(""), value)


@lru_cache(maxsize=1024)
def _is_label(name: object) -> bool:
    """In a harness's own records, a `key`, `session` or `signature` is an id."""
    return label_of(str(name).encode(errors="replace")) not in (None, Label.KEY)


def _line_hashes(lines: list[str]) -> list[int]:
    return list(map(hash, pairwise(["", *map(str.lstrip, lines, repeat(MARGIN))])))
