"""Replaces what the detector finds with markers. Only this module makes `Redacted` text."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING

from ..errors import raise_if_interrupted
from ..model import Excerpt, Json, Redacted, RedactedJson
from .cleaning import clean
from .spans import Finder, Markers, Span, cut

if TYPE_CHECKING:
    from .prose import Value

DROPPED = Redacted("[dropped: could not be scanned]")

_SHORT = 1000  # names, paths and quotes come again and again, so their results are remembered
_AROUND = 50_000  # what is searched on each side of a quote. The first pass has seen the rest.
_ROUNDS = 6

_NAME_KEYS = ("name", "Name", "key", "Key")
_VALUE_KEYS = ("value", "Value", "default")


class Redactor:
    """Redacts the cleaned text of one run. If a detector fails, the text is dropped."""

    def __init__(
        self,
        hide_literals: Sequence[str] = (),
        hide_patterns: Sequence[str] = (),
        keep_literals: Sequence[str] = (),
        keep_patterns: Sequence[str] = (),
        finders: Sequence[Finder] = (),
    ) -> None:
        from .conversation import Conversation
        from .detector import Detector
        from .rules import CustomPatterns

        hide, keep = (
            CustomPatterns(hide_literals, hide_patterns),
            CustomPatterns(keep_literals, keep_patterns),
        )
        self._detector = Detector(hide, keep, finders)
        self._markers = Markers()
        self._find_short = lru_cache(maxsize=4096)(self._search)
        self._find_long = lru_cache(maxsize=3)(self._search)  # a step quotes its text repeatedly
        self._known = 0
        self._learned: set[int] = set()  # keys, paths and files come again and again
        self._conversation = Conversation(self._detector.harmless)
        self.failures = 0

    @property
    def counts(self) -> dict[str, int]:
        """How many distinct values this redactor has hidden, by kind."""
        return dict(self._markers.counts)

    @property
    def is_full(self) -> bool:
        """Whether it has learned as many values as it can hold."""
        return self._detector.known.is_full

    def learn(self, *values: Json) -> None:
        """The first pass, over raw strings or decoded JSON."""
        for name, raw in chain.from_iterable(map(strings, values)):
            if (key := hash((name, raw))) not in self._learned:
                self._learned.add(key)
                text = clean(raw)
                self._markers.reserve(text)
                with self._counting_failures():
                    self._detector.learn(text.encode(), name)

    def learn_message(self, text: str, by_person: bool = False) -> None:
        """This and the next two also read each text in the light of those before it."""
        self.learn(text)
        with self._counting_failures():
            self._suspect(self._conversation.said(clean(text), by_person))

    def learn_call(self, call_id: str | None, arguments: Json) -> None:
        self.learn(arguments)
        with self._counting_failures():
            texts = [clean(text) for name, text in strings(arguments) if name]
            self._suspect(self._conversation.called(call_id, texts))

    def learn_result(self, call_id: str | None, text: str) -> None:
        self.learn(text)
        with self._counting_failures():
            self._suspect(self._conversation.answered(call_id, clean(text)))

    def learn_folder(self, folder: str) -> None:
        """Where the run worked, which may be the only text that names the account."""
        self.learn(folder)
        self._detector.harmless.note_folder(clean(folder))

    def _suspect(self, values: "Iterable[Value]") -> None:
        for text, kind, certainty in values:
            self._detector.suspect(text.encode(), kind, certainty)

    @contextmanager
    def _counting_failures(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the text's secrets may show elsewhere, so the run must say so
            raise_if_interrupted(error)
            self.failures += 1

    def share_secrets(self, other: "Redactor") -> None:
        """Hide what `other` learns, and teach it in turn. Call it before anything is learned."""
        self._detector.known = other._detector.known

    def hide(self, literal: str, kind: str) -> None:
        """Hide this exact text from now on, under a kind of 2 to 16 small letters."""
        self._detector.known.add(clean(literal).encode(), kind)

    def text(self, text: str) -> Redacted:
        return self._or_dropped(lambda: self._redact(text))

    def raw_text(self, text: str) -> Redacted:
        """Clean, learn from and redact text from outside the run, such as a model's reply."""
        cleaned = clean(text)
        self.learn_message(cleaned)
        return self.text(cleaned)

    def json(self, value: dict[str, Json]) -> RedactedJson:
        """Keys are redacted too, and each is the label of its value."""
        return RedactedJson(self._walk("", value))

    def excerpt(self, excerpt: Excerpt, limit: int) -> Redacted:
        """At most `limit` characters of a stretch, with the secrets of the whole string hidden."""
        return Redacted(cut(self._or_dropped(lambda: self._quote(excerpt, limit)), limit))

    def lines(self, lines: Sequence[str]) -> list[Redacted]:
        """A file's raw lines, searched as one text. Each line of a secret gets a marker."""
        cleaned = [clean(line).replace("\n", " ") for line in lines]
        try:
            data, spans = self._find("\n".join(cleaned))
        except Exception as error:
            raise_if_interrupted(error)
            return [DROPPED] * len(lines)
        shown, start = [], 0
        for line in cleaned:
            end = start + len(line.encode())
            replaced = self._replace(data, spans, start, end)
            shown.append(Redacted(line) if replaced == line else self.text(replaced))
            start = end + 1
        return shown

    def hidden_lines(self, text: str) -> str:
        """The lines in which anything is hidden, as they are. They count as no redaction."""
        try:
            data, spans = self._find(text)
        except Exception as error:
            raise_if_interrupted(error)
            return text
        lines, end = [], 0
        for span in spans:
            if span.end > end:
                start = max(end, data.rfind(b"\n", end, span.start) + 1)
                end = data.find(b"\n", span.end - 1) + 1 or len(data)
                lines.append(data[start:end])
        return b"".join(lines).decode()

    @property
    def learned(self) -> int:
        """How many values it knows. While that stays the same, so does what it hides."""
        return self._detector.learned

    def _or_dropped(self, redact: Callable[[], str]) -> Redacted:
        try:
            return Redacted(redact())
        except Exception as error:  # whatever it was, its message may quote the text
            raise_if_interrupted(error)
            self.failures += 1
            return DROPPED

    def _walk(self, name: str, value: Json) -> Json:
        if isinstance(value, dict):
            entries = labelled_entries(name, value)
            return {self.text(key): self._walk(label, item) for key, label, item in entries}
        if isinstance(value, list):
            return [self._walk(label, item) for label, item in labelled_items(name, value)]
        # A number may be a PIN, a card or a phone.
        if isinstance(value, str) or (isinstance(value, int) and 100 <= value < 10**24):
            redacted = self._or_dropped(lambda: self._redact(str(value), name))
            return value if redacted == str(value) else redacted
        return value

    def _search(self, text: str, name: str) -> tuple[bytes, list[Span]]:
        self._markers.reserve(text)
        data = text.encode()
        return data, self._detector.find(data, name)

    def _find(self, text: str, name: str = "") -> tuple[bytes, list[Span]]:
        if self._known != self._detector.learned:
            self._known = self._detector.learned
            self._find_short.cache_clear()
            self._find_long.cache_clear()
        return (self._find_short if len(text) <= _SHORT else self._find_long)(text, name)

    def _redact(self, text: str, name: str = "", limit: int | None = None) -> str:
        """A marker or a cut can create a new match beside it, so repeat until nothing changes."""
        for _ in range(_ROUNDS):
            shown = text if limit is None else cut(text, limit)
            data, spans = self._find(shown, name)
            text = self._replace(data, spans, 0, len(data)) if spans else shown
            if text == shown:
                return text
        raise RuntimeError("the text does not settle")

    def _quote(self, excerpt: Excerpt, limit: int) -> str:
        whole = excerpt.whole
        start, end, _ = slice(excerpt.start, excerpt.end).indices(len(whole))
        if len(whole) > 2 * _AROUND:
            offset = max(0, start - _AROUND)
            length = min(max(0, end - start), _AROUND // 2)
            whole = whole[offset : start + _AROUND]
            start, end = start - offset, start - offset + length
        data, spans = self._find(whole)
        if not spans:
            return self._redact(whole[start:end], limit=limit)
        if len(data) != len(whole):
            start, end = len(whole[:start].encode()), len(whole[:end].encode())
        return self._redact(self._replace(data, spans, start, end, limit), limit=limit)

    def _replace(
        self, data: bytes, spans: list[Span], start: int, end: int, limit: int | None = None
    ) -> str:
        """`data[start:end]` with a marker for each span that touches it, until past `limit`."""
        pieces, size = [], 0
        for index in range(bisect_right(spans, start, key=lambda span: span.end), len(spans)):
            span = spans[index]
            if span.start >= end:
                break
            pieces.append(data[start : span.start].decode())
            size += len(pieces[-1])
            if limit is not None and size > limit:
                return "".join(pieces)
            pieces.append(self._markers.marker(data[span.start : span.end], span.kind))
            size += len(pieces[-1])
            start = span.end
        return "".join(pieces) + data[start:end].decode()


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
