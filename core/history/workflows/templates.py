"""Writes the occurrences of a sequence as one: constants where they agree, else parameters."""

import keyword
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import count, takewhile
from typing import NamedTuple

from msgspec import Struct
from rapidfuzz.distance import LCSseq

from ...normalize import MARKER
from ...observe.paths import FILE
from ...shell import Safety, safety_of
from .invocations import STAGING, Argument, Invocation, Unknown

_ATOM = re.compile(rf"{MARKER.pattern}|\d+(?:\.\d+)*|[^\W\d_]+|.", re.DOTALL)
_LABEL = re.compile(r"(?:--?)?[A-Za-z_][\w-]*=")
_MOST_APART = 2  # more varying words in a row than this are one list

Values = tuple[tuple[str, ...], ...]  # for each occurrence, the words that it had
_TAKEN = frozenset({"run", "help", "allow_destructive"})  # the script's own options
_SHORT_OPTIONS = {"-m": "message", "-am": "message", "-o": "output"}
_TAKE_A_BRANCH = ("branch", "checkout", "fetch", "merge", "pull", "push", "rebase", "switch")
_OPERANDS = {
    "cd": "folder",
    STAGING: "file",
    **{f"git {verb}": "branch" for verb in _TAKE_A_BRANCH},
}
_NAMED_BY_VALUE = re.compile(r"\[REDACTED:([a-z_]+)#\d+\]|\$\{?(\w+)\}?")
_NAMED_BY_LABEL = re.compile(r"-{1,2}([A-Za-z][\w-]{2,})=?|([A-Za-z_]\w*)=")
_VERSION = re.compile(r"v?\d+\.\d+[\w.+-]*")


class Parameter(Struct, frozen=True):
    name: str
    reason: str  # "varies", or an `Unknown`
    example: str
    several: bool = False
    required: bool = True
    options: bool = False  # it is several words, and some start with a dash


Template = tuple[str | Parameter, ...]  # the pieces of one word, or a parameter for several


class StepTemplate(Struct, frozen=True):
    words: tuple[Template, ...]  # none if only a shell can run it
    folder: Template
    shell_text: str | None
    after: str | None
    cut: bool  # no occurrence was kept to its end

    @property
    def is_constant(self) -> bool:
        return all(isinstance(piece, str) for word in (self.folder, *self.words) for piece in word)

    @property
    def is_harmless(self) -> bool:
        """With any values for its parameters. A step that is still to be filled in is not."""
        fixed = list(takewhile(lambda word: all(isinstance(p, str) for p in word), self.words))
        needed = Safety.HARMLESS if len(fixed) == len(self.words) else Safety.ALWAYS_HARMLESS
        return safety_of(" ".join(map(shown, fixed))) >= needed

    def command(self, named: bool = True) -> str:
        """As one line, with `{name}` for a parameter."""
        text = self.shell_text or " ".join(shown(word, named) for word in self.words)
        return f"cd {shown(self.folder, named)} && {text}" if self.folder else text


def shown(word: Template, named: bool = True, quoted: bool = True) -> str:
    def piece(each: str | Parameter) -> str:
        if isinstance(each, str):
            return shlex.quote(each) if quoted else each
        return f"{{{each.name}{'...' if each.several else ''}}}" if named else "{}"

    return "".join(map(piece, word))


class _Slot(Struct, eq=False):
    """A place in a command at which the occurrences differ, or are not known."""

    values: Values
    reason: str
    several: bool
    command: str
    before: str  # the constant word that precedes it, if any

    @property
    def words(self) -> list[str]:
        return [value[0] for value in self.values]

    @property
    def label(self) -> str:
        """The `--name=` or `NAME=` with which every value starts, if there is one."""
        label = _LABEL.match(self.values[0][0])
        return label[0] if label and all(w.startswith(label[0]) for w in self.words) else ""

    @property
    def has_options(self) -> bool:
        return self.several and any(word.startswith("-") for words in self.values for word in words)


def templates_of(
    occurrences: Sequence[Sequence[Invocation]],
) -> tuple[list[StepTemplate], list[Parameter]]:
    columns = list(zip(*occurrences, strict=True))
    aligned = [[_folder(column), *_aligned(column)] for column in columns]
    slots = [each for words in aligned for each in words if isinstance(each, _Slot)]
    parameters = _Parameters(slots)
    steps = []
    for column, words in zip(columns, aligned, strict=True):
        folder, *rest = (parameters.template(word) for word in words)
        steps.append(
            StepTemplate(
                words=tuple(rest),
                folder=() if folder == ("",) else folder,
                shell_text=next((each.shell_text for each in column if each.shell_text), None),
                after=next((each.after for each in column if each.after), None),
                cut=all(any(a.unknown is Unknown.CUT for a in each.arguments) for each in column),
            )
        )
    return steps, list(parameters.made.values())


def _folder(column: Sequence[Invocation]) -> str | _Slot:
    folders = [each.folder for each in column]
    if len({folder.text for folder in folders}) == 1 and not any(f.unknown for f in folders):
        return folders[0].text
    return _slot([[folder if folder.text else Argument(".")] for folder in folders], "cd", "")


def _aligned(column: Sequence[Invocation]) -> Iterator[str | _Slot]:
    """The words that all have in the same order, and a slot for whatever lies between."""
    if any(each.shell_text for each in column):
        return
    rows = [list(each.arguments) for each in column]
    common = [argument for argument in rows[0] if not argument.unknown]
    for row in dict.fromkeys(each.arguments for each in column):
        blocks = LCSseq.editops(common, row).as_matching_blocks()
        common = [each for block in blocks for each in common[block.a : block.a + block.size]]
    before = ""
    for constant in (*common, None):
        ends = [row.index(constant) if constant else len(row) for row in rows]
        between = [row[:end] for row, end in zip(rows, ends, strict=True)]
        if len(set(ends)) == 1 and ends[0] <= _MOST_APART:
            for words in zip(*between, strict=True):
                yield _slot([[word] for word in words], column[0].name, before)
                before = ""
        else:
            yield _slot(between, column[0].name, before)
        if constant:
            yield (before := constant.text)
        rows = [row[end + 1 :] for row, end in zip(rows, ends, strict=True)]


def _slot(rows: list[list[Argument]], command: str, before: str) -> _Slot:
    values = tuple(tuple(argument.text for argument in row) for row in rows)
    alike = len({MARKER.sub("", " ".join(words)) for words in values}) == 1
    reasons = {next((each.unknown for each in row if each.unknown), None) for row in rows}
    reason = reasons.pop() if len(reasons) == 1 else None
    several = any(len(row) != 1 or row[0].several for row in rows)
    known = reason if alike or reason is Unknown.CUT else None
    return _Slot(values, known or "varies", several, command, before)


class _Place(NamedTuple):
    """Where a value stands in a word."""

    slot: _Slot
    prefix: list[str]
    suffix: list[str]


class _Parameters:
    """Gives slots their parameters. A value that two slots hold in every occurrence gets one."""

    def __init__(self, slots: Sequence[_Slot]) -> None:
        self.made: dict[tuple[Values, bool], Parameter] = {}
        self._sharing = {place.slot: group for group in _sharing(slots) for place in group}

    def template(self, slot: str | _Slot) -> Template:
        if isinstance(slot, str):
            return (slot,)
        if slot.several:
            return (self._parameter(slot, slot.values, _name(slot, slot.before)),)
        if slot.reason == Unknown.REDACTED:
            return self._around_markers(slot)
        group = self._sharing.get(slot) or [_Place(slot, [], [])]
        prefix, suffix = _affixes(slot, group)
        values = tuple((word.removeprefix(prefix).removesuffix(suffix),) for word in slot.words)
        name = _shared_name(values[0][0])
        for other in (place.slot for place in reversed(group)):  # better named where it is alone
            if _affixes(other, group) == (other.label, ""):
                name = _name(other, other.label or other.before, values[0][0])
        return tuple(filter(None, (prefix, self._parameter(slot, values, name), suffix)))

    def _around_markers(self, slot: _Slot) -> Template:
        first, *texts = MARKER.split(slot.words[0])
        pieces: list[str | Parameter] = [first]
        markers = zip(*map(MARKER.findall, slot.words), strict=False)
        for text, values in zip(texts, markers, strict=False):
            name = _name(slot, first or slot.before, values[0])
            pieces += [self._parameter(slot, tuple((each,) for each in values), name), text]
        return tuple(filter(None, pieces))

    def _parameter(self, slot: _Slot, values: Values, name: str) -> Parameter:
        if (key := (values, slot.several)) not in self.made:
            name = unique(name, {each.name for each in self.made.values()})
            example = " ".join(next(filter(None, values)))
            self.made[key] = Parameter(
                name, slot.reason, example, slot.several, all(values), slot.has_options
            )
        return self.made[key]


def _sharing(slots: Sequence[_Slot]) -> Iterator[list[_Place]]:
    """The varying words, in groups that vary together."""
    groups = defaultdict(list)
    for slot in slots:
        if slot.reason == "varies" and not slot.several:
            prefix, cores, suffix = _split(slot.words)
            groups[cores].append(_Place(slot, prefix, suffix))
    for cores, group in groups.items():
        # A sentence may well name its branch's subject. That does not make it a fixed text.
        exact = re.search(r"\d", cores[0]) or any(not (p.prefix or p.suffix) for p in group)
        apart = defaultdict(list)
        for place in group:
            word = place.slot.words[0].removeprefix(place.slot.label)
            apart[word if " " in word and not exact else ""].append(place)
        yield from apart.values()


def _affixes(slot: _Slot, group: list[_Place]) -> tuple[str, str]:
    """The constant text around its value. What the whole group has there is part of the value."""
    _, prefix, suffix = next(place for place in group if place.slot is slot)
    lead = _common([place.prefix[::-1] for place in group])
    trail = _common([place.suffix for place in group])
    before, after = "".join(prefix[: len(prefix) - len(lead)]), "".join(suffix[len(trail) :])
    return (slot.label, "") if MARKER.search(before + after) else (max(before, slot.label), after)


def _split(words: list[str]) -> tuple[list[str], tuple[str, ...], list[str]]:
    """What all the words start with, what is left of each, and what they all end with."""
    rows = [_ATOM.findall(word) for word in words]
    prefix = _common([row[:-1] for row in rows])
    suffix = _common([row[len(prefix) + 1 :][::-1] for row in rows])[::-1]
    cores = tuple("".join(row[len(prefix) : len(row) - len(suffix)]) for row in rows)
    return prefix, cores, suffix


def _common(rows: list[list[str]]) -> list[str]:
    """The start that all the rows share."""
    alike = takewhile(lambda atoms: len(set(atoms)) == 1, zip(*rows, strict=False))
    return [atoms[0] for atoms in alike]


def _name(slot: _Slot, before: str, value: str = "") -> str:
    """Of a slot's parameter. `before` is the word or label that precedes the value."""
    command, several = slot.command, slot.several
    value = value or next(filter(None, slot.values))[0]
    label = _NAMED_BY_LABEL.fullmatch(before)
    program, *rest = command.split(" ")
    verb = rest[-1] if rest and not FILE.search(rest[-1]) else program.partition(".")[0]
    if slot.has_options and command != STAGING:
        name = f"{verb}_options"
    elif _VERSION.fullmatch(value):
        name = "version"
    elif (own := _NAMED_BY_VALUE.fullmatch(value)) and not label:
        name = own[own.lastindex or 0]
    elif before in _SHORT_OPTIONS:
        name = _SHORT_OPTIONS[before]
    elif label and not several and command not in _OPERANDS:
        name = label[label.lastindex or 0]
    else:
        kind = "path" if "/" in value or FILE.fullmatch(value) else "argument"
        name = _OPERANDS.get(command, f"{verb}_{kind}")
        name += "s" if several and name != "branch" else ""
    name = re.sub(r"[^a-z0-9]+", "_", name.lower())[:30].lstrip("_0123456789").rstrip("_")
    is_usable = name and name not in _TAKEN and not keyword.iskeyword(name)
    return name if is_usable else f"{name}_value".lstrip("_")


def _shared_name(value: str) -> str:
    """For a value that is only ever a part of a word."""
    return "version" if _VERSION.fullmatch(value) else "number" if value.isdigit() else "name"


def unique(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}_{number}" for number in count(2))
    return name if name not in taken else next(each for each in numbered if each not in taken)
