"""Runs every detector over a text and its decoded forms, and remembers the secrets found."""

import re
from base64 import b64encode
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache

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
from .known import Certainty, Harmless, KnownSecrets
from .labels import label_of
from .phrases import is_ordinary
from .rules import CustomPatterns, RuleSet
from .shapes import is_opaque
from .spans import Finder, Span, markers_in, merge, subtract
from .values import Binding, is_secret

_DEPTH = 3  # encodings within encodings
_LEARNED_SIZES = range(8, 513)
_MOST_HELD = 4  # spans of one text. With more, it is searched again, which bounds the memory.


@cache
def _context_rules() -> RuleSet:
    """Rules that need a value's context. The first pass remembers what they find."""
    nearby_words = [nearby.HUMAN_PASSWORD, nearby.TEST_NAME, passwords.NEAR_LOGIN]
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
        self.harmless = Harmless()
        self._doubtful: dict[tuple[bytes, str], Certainty] = {}  # later steps may clear these
        self._found_before: dict[int, tuple[Span, ...]] = {}  # by the first pass, in each text
        self._hide = hide
        self._keep = keep
        self._finders = finders

    @property
    def learned(self) -> int:
        """How many values it knows. While that stays the same, so does what it finds."""
        self._settle()
        return len(self.known) + len(self._accounts)

    def suspect(self, value: bytes, kind: str, certainty: Certainty) -> None:
        """Hide a value everywhere, unless the rest of the run shows it to be harmless."""
        self._doubtful[value, kind] = max(certainty, self._doubtful.get((value, kind), certainty))

    def _settle(self) -> None:
        for (value, kind), certainty in self._doubtful.items():
            if self.harmless.is_name(value) or self.harmless.as_id(value) >= certainty:
                continue
            if kind == "user":
                self._accounts.add(value)
            else:
                self.known.add(value, kind, is_word=len(value) < 16)
            if certainty is Certainty.SURE:
                self._remember(value, kind)
        self._doubtful.clear()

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
            value = data[start:end]
            if kind == "user":
                # Only a home folder's name is so surely an account that it is hidden everywhere.
                is_home = data[start - 1 : start] in (b"/", b"\\")
                self.suspect(value, kind, Certainty.SURE if is_home else Certainty.LIKELY)
                continue
            self._remember(value, kind)
            if (kind == "password" and _is_distinctive(value)) or (
                kind == "pin" and end > start + 5
            ):
                self.suspect(value, kind, Certainty.LIKELY)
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
        if len(value) not in _LEARNED_SIZES or b"\0" in value:
            return
        if is_opaque(value.replace(b" ", b"")) or len(value) >= 20 or kind == "user":
            self.known.add(value, kind)
            self.known.add(b64encode(value), kind)
        if (text := decoding.unpack(value)) and is_opaque(inner := text.split(b":")[-1].strip()):
            self.known.add(inner, kind)


def _is_distinctive(password: bytes) -> bool:
    """Whether a short or plain password can be hidden everywhere without ruining the evidence."""
    if not re.fullmatch(rb"[\w !@#$%&*+-]{6,19}", password) or password.isdigit():
        return False
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", password.decode())
    return not label_of(password) and not all(map(is_ordinary, words))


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
