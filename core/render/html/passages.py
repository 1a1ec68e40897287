"""What the page shows of each step's text: diffs, cuts, anchors on quotes, and what is missing."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel

from ... import words
from ...model import Citation, Edit, Keep, Kind, Step
from .. import details
from ..report import Report

_CONTEXT = 3  # unchanged lines on each side of a change
_MOST_PAIRS = 4_000_000  # of lines; aligning takes time in proportion

_BUDGET = 8_000_000  # characters of trace text on one page
_LIMITS = (100_000, 20_000, 5_000, 1_000, 300)  # of one text: the first that keeps to the budget
_CODE = re.compile(r"`([^`]{1,500})`")
_STEPS = re.compile(
    r"\b[Ss]tep(?: [0-9]{1,9}|s [0-9]{1,9}(?:(?:, | and | to )[0-9]{1,9}\b(?! more))*)\b"
)

_WITH_PROMPTS = "`export --with-prompts` includes them."


class Piece(NamedTuple):
    text: str
    role: Literal["plain", "quote", "removed", "added", "gap"] = "plain"
    anchor: str = ""  # of a quote


def shortened(piece: Piece, limit: int) -> list[Piece]:
    """The start and the end of a long piece, cut between lines where it has some."""
    text, half = piece.text, limit // 2
    if len(text) <= limit * 1.1:
        return [piece]
    head = text[: text.rfind("\n", half // 2, half) + 1 or half]
    tail = text[text.find("\n", -half, -half // 2) + 1 or -half :]
    gap = f"{words.plural(len(text) - len(head) - len(tail), 'character')} left out"
    return [piece._replace(text=head), Piece(gap, "gap"), piece._replace(text=tail)]


def diff(old: str, new: str) -> Iterator[Piece]:
    """The removed and added lines, with a few lines of context."""
    before, after = old.splitlines(), new.splitlines()
    # The last, empty block of a match stands at the end of both.
    blocks = [(len(before), len(after), 0)]
    if len(before) * len(after) <= _MOST_PAIRS:
        blocks = [(b.a, b.b, b.size) for b in Indel.editops(before, after).as_matching_blocks()]
    was = now = 0
    for old_start, new_start, size in blocks:
        if removed := before[was:old_start]:
            yield Piece(_signed("-", removed), "removed")
        if added := after[now:new_start]:
            yield Piece(_signed("+", added), "added")
        yield from _unchanged(before[old_start : old_start + size])
        was, now = old_start + size, new_start + size


def _unchanged(lines: list[str]) -> Iterator[Piece]:
    if len(lines) > 2 * _CONTEXT + 1:
        yield Piece(_signed(" ", lines[:_CONTEXT]))
        yield Piece(words.plural(len(lines) - 2 * _CONTEXT, "unchanged line"), "gap")
        lines = lines[-_CONTEXT:]
    if lines:
        yield Piece(_signed(" ", lines))


def _signed(sign: str, lines: list[str]) -> str:
    return "".join(f"{sign} {line}\n" for line in lines)


class Passage(NamedTuple):
    name: str
    pieces: list[Piece]
    title: tuple[Piece, ...] = ()  # of a diff: its file
    folded: bool = False


class Passages:
    def __init__(self, report: Report) -> None:
        self._run = run = report.run
        self._anchors: dict[int, dict[str, str]] = defaultdict(dict)
        for citation in report.diagnosis.citations():
            anchors = self._anchors[citation.step]
            if citation.quote:
                anchors.setdefault(citation.quote, f"step-{citation.step}-quote-{len(anchors) + 1}")
        has_excerpts = run.header.keep is Keep.EXCERPTS
        self._left_out = "Prompts and uncited replies" if has_excerpts else "Prompts"
        sizes = [len(text) for step in run.steps for _, text in _texts(step)]
        fitting = (limit for limit in _LIMITS if sum(min(limit, n) for n in sizes) <= _BUDGET)
        self._limit = next(fitting, _LIMITS[-1])
        self.are_cut = max(sizes, default=0) > self._limit

    def anchor(self, citation: Citation) -> str:
        return self._anchors[citation.step].get(citation.quote or "", f"step-{citation.step}")

    def of(self, step: Step) -> list[Passage]:
        """A step's texts. Where its edits can be drawn, they stand in for its input."""
        unplaced = dict(self._anchors.get(step.number, {}))
        # The quote of a call's own line belongs in its input, even if the result repeats it.
        own = {quote: unplaced.pop(quote) for quote in list(unplaced) if quote == step.line}
        diffs = [self._diff(step, edit, own) for edit in self._run.edits.get(step.number, ())]
        passages: list[Passage] = []
        for name, text in reversed(_texts(step)):  # other quotes are mostly from the result
            if name == "Input":
                unplaced |= {quote: own.pop(quote) for quote in list(own)}
            pieces = [cut for piece in _marked(text, unplaced) for cut in self._cut(piece)]
            passages.insert(0, Passage(name, pieces, folded=name == "Input" and bool(diffs)))
            if name == "Input":
                passages[:0] = diffs
        rest = [Piece(quote, "quote", anchor) for quote, anchor in (own | unplaced).items()]
        return [*passages, *(Passage("Quote", [piece]) for piece in rest)]

    def missing_in_header(self) -> str:
        notes = [words.HOW_TO_KEEP_TEXT.get(self._run.header.keep)]
        if any(map(self._is_left_out, self._run.steps)):
            notes.append(f"{self._left_out} are left out: {_WITH_PROMPTS}")
        return " ".join(filter(None, notes))

    def summary(self, step: Step) -> str:
        """For a step's row. Where that is only a size, it says why."""
        size = words.plural(step.facts.size or step.facts.result_size, "character")
        why = "left out" if self._is_left_out(step) else "not kept"
        return details.brief(step).replace(f"({size})", f"({size}, {why})")

    def missing_in(self, step: Step) -> tuple[str, str] | None:
        """A name and a sentence, to stand where the text would."""
        if self._is_left_out(step):
            return "Left out", f"{self._left_out}. {_WITH_PROMPTS}"
        if self._run.header.keep is not Keep.FULL and (parts := _not_kept(step)):
            return "Not kept", f"The {parts}. `--keep full` keeps all."
        return None

    def _is_left_out(self, step: Step) -> bool:
        """Whether the store has a message's words, and the export does not."""
        is_stored = self._run.header.keep in (Keep.EXCERPTS, Keep.FULL) and step.facts.size > 0
        is_here = step.excerpt or (step.body and (step.body.text or step.kind is Kind.REPLY))
        return step.kind in (Kind.PROMPT, Kind.REPLY) and is_stored and not is_here

    def _cut(self, piece: Piece) -> list[Piece]:
        return [piece] if piece.anchor else shortened(piece, self._limit)

    def _diff(self, step: Step, edit: Edit, unplaced: dict[str, str]) -> Passage:
        title = words.joined(
            words.one_line(edit.path),
            "deleted" if edit.new is None else "written whole" if edit.old is None else None,
            "every occurrence" if edit.everywhere else None,
            "the call failed" if step.failed and not step.changed else None,
        )
        pieces = [cut for piece in diff(edit.old or "", edit.new or "") for cut in self._cut(piece)]
        return Passage("Edit", pieces, tuple(_marked(title, unplaced)))


def prose(text: str, last_step: int) -> Iterator[tuple[str, str]]:
    """A statement in parts, each "text", "code" or the number of a "step" that it names."""
    for index, part in enumerate(_CODE.split(text)):
        if index % 2:
            yield "code", part
            continue
        done = 0
        for found in _STEPS.finditer(part):
            yield "text", part[done : found.start()]
            for word in re.split("([0-9]+)", found[0]):
                yield "step" if word.isdecimal() and 0 < int(word) <= last_step else "text", word
            done = found.end()
        yield "text", part[done:]


def _texts(step: Step) -> list[tuple[str, str]]:
    """A step's texts, with all its arguments as one."""
    named: list[tuple[str, list[str]]] = []
    for name, text in details.texts(step):
        if name:
            named.append((name, []))
        named[-1][1].append(text)
    return [(name, "\n".join(texts)) for name, texts in named]


def _marked(text: str, unplaced: dict[str, str]) -> Iterator[Piece]:
    """Mark the quotes that this text holds, and take them out of `unplaced`."""
    # A quote that was cut ends in an ellipsis, which the whole text does not have.
    sought = {quote: quote if quote in text else quote.removesuffix("…") for quote in unplaced}
    done = 0
    for start, quote in sorted((text.find(sought[quote]), quote) for quote in sought):
        if start >= done and sought[quote]:
            yield Piece(text[done:start])
            yield Piece(sought[quote], "quote", unplaced.pop(quote))
            done = start + len(sought[quote])
    yield Piece(text[done:])


def _not_kept(step: Step) -> str:
    size, result_size = step.facts.size, step.facts.result_size
    if step.outcome:
        given = "whole input" if step.kind is Kind.CALL else None
        result = f"result ({words.plural(result_size, 'character')})" if result_size else None
        return " and the ".join(filter(None, (given, result)))
    if step.excerpt:
        return f"middle of its {size:,} characters" if step.is_abridged else ""
    return f"text ({words.plural(size, 'character')})" if size else ""
