"""`replay --interactive`: moving through the steps, and the state of the run after each."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from ... import words
from ...model import Check, Run
from ...usage import context
from ..details import brief, short_paths
from ..filters import file_names, find
from ..report import Entry, Report
from .layout import BLANK, Line, Screen, Styled, aside, field
from .steps import NAMES, replay_header, step_frame, step_in_full

_HELP = (
    "n next · b back · f F next, previous failure · c C cited step · /text ?text\n"
    "a number goes to that step · v view in full · s state · q quit"
)
# The lines of each text, the rows that one may wrap over, and the files and checks in the state.
_LIMITS = ((30, 3, 5), (16, 3, 5), (8, 3, 5), (8, 1, 3), (4, 1, 3), (2, 1, 2), (1, 2, 2), (1, 1, 1))


class Cursor:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self.index = 0
        self.sought = ""

    @property
    def entry(self) -> Entry:
        return self.entries[self.index]

    def move(self, command: str) -> str | None:
        """Follow a command. Where it leads nowhere, stay and say why."""
        way = -1 if command in ("b", "F", "C") or command.startswith("?") else 1
        if command in ("", "n", "b"):
            return self._seek("step", way, lambda entry: True)
        if command in ("f", "F"):
            return self._seek("failure", way, lambda entry: entry.step.failed)
        if command in ("c", "C"):
            return self._seek("cited step", way, lambda entry: entry.cited)
        if command.startswith(("/", "?")):
            self.sought = command[1:] or self.sought
            return self._seek("match", way, lambda entry: bool(find(entry.step, self.sought)))
        return self._jump(command) if command.isdecimal() else "That is not a command."

    def _seek(self, what: str, way: int, wanted: Callable[[Entry], bool]) -> str | None:
        for index in range(self.index + way, len(self.entries) if way > 0 else -1, way):
            if wanted(self.entries[index]):
                self.index = index
                return None
        return f"No {'later' if way > 0 else 'earlier'} {what}."

    def _jump(self, number: str) -> str | None:
        numbers = [str(entry.step.number) for entry in self.entries]
        if number not in numbers:
            return f"The steps go from {numbers[0]} to {numbers[-1]}."
        self.index = numbers.index(number)
        return None


class ChangedFile(Struct, frozen=True):
    path: str
    steps: tuple[int, ...]


class LastCheck(NamedTuple):
    step: int
    result: Check
    stale: bool  # a file has changed since


class State(Struct, frozen=True):
    step: int
    files: tuple[ChangedFile, ...]  # the latest change last
    checks: tuple[LastCheck, ...]  # the latest run last
    context_tokens: int | None  # what the step's agent last sent to the model
    context_from_sizes: bool


def state_at(run: Run, number: int) -> State:
    changes: dict[int, list[int]] = {}
    checks: dict[int, tuple[int, Check]] = {}
    last_change = 0
    for step in run.steps[:number]:
        for file in step.changed:
            changes[file] = changes.pop(file, [])
            changes[file].append(last_change := step.number)
        if check := step.facts.check:
            checks.pop(check.number, None)
            checks[check.number] = (step.number, check)
    names, agent = file_names(run), run.steps[number - 1].agent
    sent = [c.tokens.input for c in context.requests(run) if c.agent == agent and c.step <= number]
    return State(
        step=number,
        files=tuple(ChangedFile(names[file], tuple(steps)) for file, steps in changes.items()),
        checks=tuple(LastCheck(at, check, at < last_change) for at, check in checks.values()),
        context_tokens=sent[-1] if sent else None,
        context_from_sizes=context.from_sizes(run),
    )


def opening(run: Run) -> Screen:
    return Screen([*replay_header(run), aside(_HELP)])


def response(report: Report, entry: Entry, typed: str, refusal: str | None) -> Screen:
    """What a line of input prints, where there is no terminal."""
    if refusal:
        return Screen([Line(refusal, "yellow")])
    if typed == "s":
        return Screen([BLANK, *_state_lines(report.run, state_at(report.run, entry.step.number))])
    return Screen([BLANK, *(step_in_full if typed == "v" else step_frame)(report, entry)])


def redrawn(
    report: Report, entry: Entry, typed: str, refusal: str | None, width: int, height: int
) -> Screen:
    """The whole terminal after a key."""
    above = [*replay_header(report.run), BLANK]
    below = [Line(refusal or "", "yellow"), aside(_HELP)]
    if typed == "v":
        return Screen([*above, *step_in_full(report, entry), *below])
    taken = Screen([*above, *below]).plain(width).count("\n") + 2  # with the cursor's row
    now = state_at(report.run, entry.step.number)
    return Screen([*above, *screenful(report, entry, now, width, height - taken), *below])


def screenful(report: Report, entry: Entry, now: State, width: int, height: int) -> list[Line]:
    """As much of a step, above the state after it, as fits."""
    for most, wrap, latest in _LIMITS:
        step = step_frame(report, entry, most, wrap)
        lines = [*step, BLANK, *_state_lines(report.run, now, latest)]
        if Screen(lines).plain(width).count("\n") < height:
            break
    return lines


def _state_lines(run: Run, now: State, latest: int = 5) -> Iterator[Line]:
    yield Line(f"After step {now.step}", "bold cyan")
    files, checks = [], []
    for file in now.files:
        steps = words.steps(reversed(file.steps), limit=3)
        files.append((short_paths(words.one_line(file.path)), (steps, "dim")))
    for step, result, stale in now.checks:
        name = brief(run.step(step)) or f"check {result.number}"
        said = f"{words.check(result)} at step {step}" + (", edited since" if stale else "")
        checks.append((name, (said, "green" if result.ok else "red")))
    yield from _latest("Changed", files, "no change recorded so far", latest)
    yield from _latest("Checks", checks, "none so far", latest)
    size = words.plural(now.context_tokens, "token") if now.context_tokens else None
    estimated = f"about {size}, estimated from sizes" if size and now.context_from_sizes else size
    yield field("Context", estimated or "unknown", NAMES)


def _latest(name: str, items: list[tuple[str, Styled]], nothing: str, most: int) -> Iterator[Line]:
    if not items:
        yield field(name, nothing, NAMES, "dim")
    for index, (text, note) in enumerate(items[::-1][:most]):
        yield Line(text, lead=((("" if index else name).ljust(NAMES), "bold"),), tail=(note,))
    if len(items) > most:
        yield field("", f"and {len(items) - most:,} earlier", NAMES, "dim")
