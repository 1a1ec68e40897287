"""Runs every detector over a text and its decoded forms, and remembers the secrets found."""

from base64 import b64encode
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from . import (
    accounts,
    decoding,
    entropy,
    labelled,
    nearby,
    passwords,
    personal,
    providers,
    syntaxes,
)
from .labels import label_of
from .rules import CustomPatterns, RuleSet
from .shapes import is_opaque
from .spans import Finder, Span, markers_in, merge, subtract
from .values import Binding, is_secret

_MOST_BYTES = 4 << 20  # the automaton takes some twenty times as much

_DEPTH = 3  # encodings within encodings
_LEARNED_SIZES = range(8, 513)
_MOST_HELD = 4  # spans of one text. With more, it is searched again, which bounds the memory.


class KnownSecrets:
    """Values that were seen to be secret, to be hidden wherever else they appear."""

    def __init__(self) -> None:
        self._kinds: dict[bytes, str] = {}
        self._size = 0
        self._matcher: BytesAhoCorasick | None = None

    def __len__(self) -> int:
        return len(self._kinds)

    @property
    def is_full(self) -> bool:
        return self._size >= _MOST_BYTES

    def add(self, value: bytes, kind: str) -> None:
        if value and value not in self._kinds and not self.is_full:
            self._kinds[value] = kind
            self._size += len(value)
            self._matcher = None

    def find(self, data: bytes) -> list[Span]:
        if not self._kinds:
            return []
        if self._matcher is None:
            self._matcher = BytesAhoCorasick(self._kinds, MatchKind.LeftmostLongest)
        found = self._matcher.find_matches_as_indexes(data)
        return [Span(start, end, self._kinds[data[start:end]]) for _, start, end in found]


@cache
def _context_rules() -> RuleSet:
    """Rules that need a value's context. The first pass remembers what they find."""
    nearby_words = [nearby.HUMAN_PASSWORD, passwords.NEAR_LOGIN]
    return RuleSet(syntaxes.RULES, passwords.RULES, [*accounts.RULES, *nearby_words])


@cache
def _other_rules() -> RuleSet:
    return RuleSet([*personal.RULES, *entropy.RULES, *nearby.RULES])


class Detector:
    """Finds what to hide in the texts of one run."""

    def __init__(
        self, hide: CustomPatterns, keep: CustomPatterns, finders: Sequence[Finder]
    ) -> None:
        self.known = KnownSecrets()
        self._accounts = accounts.KnownAccounts()
        self._found_before: dict[
            int, tuple[Span, ...]
        ] = {}  # what the first pass found in each text
        self._hide = hide
        self._keep = keep
        self._finders = finders

    @property
    def learned(self) -> int:
        """How many values it knows. While that stays the same, so does what it finds."""
        return len(self.known) + len(self._accounts)

    def learn(self, data: bytes, name: str = "", depth: int = _DEPTH) -> None:
        """Remember each labelled secret, so that it is also hidden where it stands alone."""
        if len(data) < _LEARNED_SIZES.start:
            return
        data = _blank(data, markers_in(data))
        for finder in self._finders if depth == _DEPTH else ():
            finder.learn(data)
        if name and (kind := self._field_kind(name, data)):
            self._remember(data, kind)
        spans = _by_context(data)
        if len(spans) <= _MOST_HELD:
            self._found_before[hash(data)] = tuple(spans)
        for start, end, kind in spans:
            if kind == "user":
                self._accounts.add(data[start:end])
            # Only a home folder's name is so surely an account that it may be hidden everywhere.
            if kind != "user" or data[start - 1 : start] in (b"/", b"\\"):
                self._remember(data[start:end], kind)
        if depth and (unescaped := decoding.Unescaped(data).data):
            self.learn(unescaped, depth=depth - 1)

    def find(self, data: bytes, name: str = "") -> list[Span]:
        """The spans to hide and the existing markers, in order. `name` is the text's JSON key."""
        markers = markers_in(data)
        data = _blank(data, markers)
        spans = []
        if name and (kind := self._field_kind(name, data)) and not self._keep.find(data):
            spans.append(Span(0, len(data), kind))
        spans += self._scan(data, _DEPTH)
        for finder in self._finders:
            spans += self._unless_kept(data, finder.find(data))
        return sorted([*subtract(merge(spans), markers), *markers])

    def _scan(self, data: bytes, depth: int) -> list[Span]:
        if entropy.is_call_id(data):
            # `toolu_01` starts like a human-made password, but an id is never taken for one.
            spans = _context_rules().find(data, without=nearby.HUMAN_PASSWORD) + self.known.find(
                data
            )
            depth = 0  # it has no escapes
        else:
            found_before = self._found_before.get(hash(data))
            spans = _by_context(data) if found_before is None else list(found_before)
            spans += [*self.known.find(data), *providers.find(data), *_other_rules().find(data)]
            spans += self._accounts.find(data)
        spans = [_after_escape(data, span) for span in spans]
        spans += decoding.continuations(data, merge(spans))
        if depth and (unescaped := decoding.Unescaped(data)).data:
            found = self._scan(unescaped.data, depth - 1)
            spans += unescaped.locate(found) if found else []
        return self._hide.find(data) + self._unless_kept(data, spans)

    def _unless_kept(self, data: bytes, spans: list[Span]) -> list[Span]:
        """Drop the spans that a keep rule covers completely. A partial match keeps nothing."""
        kept = merge(self._keep.find(data)) if spans else []
        starts = [span.start for span in kept]

        def is_kept(span: Span) -> bool:
            index = bisect_right(starts, span.start)
            return span.kind != "custom" and index > 0 and kept[index - 1].end >= span.end

        return [span for span in spans if not is_kept(span)]

    def _field_kind(self, name: str, value: bytes) -> str | None:
        label = label_of(name.encode())
        return label.value if label and is_secret(value[:2000], label, Binding.ASSIGNMENT) else None

    def _remember(self, value: bytes, kind: str) -> None:
        # A plain word may be a password, but hiding it everywhere would ruin the evidence.
        if len(value) not in _LEARNED_SIZES or b"\0" in value:
            return
        if is_opaque(value.replace(b" ", b"")) or len(value) >= 20 or kind == "user":
            self.known.add(value, kind)
            self.known.add(b64encode(value), kind)
        if (text := decoding.unpack(value)) and is_opaque(inner := text.split(b":")[-1].strip()):
            self.known.add(inner, kind)


def _by_context(data: bytes) -> list[Span]:
    return _context_rules().find(data) + labelled.find(data)


def _blank(data: bytes, markers: list[Span]) -> bytes:
    """Cleaned text has no NULs, so they can stand for markers, which no rule should read."""
    if not markers:
        return data
    blanked = bytearray(data)
    for start, end, _ in markers:
        blanked[start:end] = bytes(end - start)
    return bytes(blanked)


def _after_escape(data: bytes, span: Span) -> Span:
    """The `n` of a written `\\n` is no part of the address or token that follows it."""
    if span.kind != "user" and data[span.start - 1 : span.start + 1] in (b"\\n", b"\\t"):
        return span._replace(start=span.start + 1)
    return span
