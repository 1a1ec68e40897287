"""Steps with their text: one in full, or each in turn as a replay. Nothing is executed."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from ... import words
from ...model import Check, Keep, Run
from ...usage import context
from .. import details
from ..details import brief, short_paths
from ..filters import file_names, find
from ..report import Entry, Report, risk_label
from .layout import BLANK, Line, Screen, aside, field, heading
from .timeline import Columns, step_rows

_NAMES = 11  # the width of the column of names
_BAR = ("│ ", "dim")  # sets trace text apart, so that it cannot pass for a line of ours
_NEIGHBOURS = 2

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


class LastCheck(Struct, frozen=True):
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


def render_step(report: Report, entry: Entry) -> Screen:
    """A step in full, then the steps around it."""
    run, at = report.run, report.entries.index(entry)
    around = report.entries[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1]
    columns = Columns(around)
    lines = [*step_in_full(report, entry), BLANK]
    lines += [next(step_rows(neighbour, columns)) for neighbour in around]
    if run.header.keep is not Keep.FULL:
        lines += [BLANK, aside(words.HOW_TO_KEEP_TEXT[run.header.keep])]
    return Screen(lines)


def step_in_full(report: Report, entry: Entry) -> Iterator[Line]:
    yield _title(report.run, entry)
    yield from (field(name, text, _NAMES) for name, text in details.fields(entry, words.local))
    yield from _mentions(entry)
    for name, text in details.texts(entry.step):
        if name:
            yield BLANK
        yield from _text(name, text.splitlines(), height=None)


def step_frame(report: Report, entry: Entry, most: int = 8, wrap: int = 3) -> Iterator[Line]:
    """A step as a replay plays it: of each text, `most` lines from its start and its end."""
    yield _title(report.run, entry)
    for name, text in details.texts(entry.step) or [("", words.summary(entry.step))]:
        lines = text.splitlines()
        if most == 1:
            lines = [words.one_line(text)]
        elif len(lines) > most + 1:
            lines[most // 2 : -most // 2] = [f"… {len(lines) - most:,} more lines …"]
        yield from _text(name, [line[:1000] for line in lines], height=wrap)
    yield from _mentions(entry)


def _title(run: Run, entry: Entry) -> Line:
    step = entry.step
    text = words.joined(
        words.label(step),
        words.outcome(step),
        details.seconds(step),
        f"subagent {step.agent}" if step.agent else None,
        words.one_line(step.speaker or "", 60),
    )
    lead = ((f"Step {step.number} of {len(run.steps)}  ", "bold cyan"),)
    return Line(text, "bold red" if step.failed else "bold", lead, height=2)


def _mentions(entry: Entry) -> Iterator[Line]:
    for cited in entry.hypotheses:
        yield field("Cited", str(cited), _NAMES, "yellow")
    for told in entry.incidents:
        yield field("Incident", str(told), _NAMES, "yellow")
    for risk in entry.risks:
        yield field("Risk", f"{risk.title} ({risk_label(risk)})", _NAMES, "yellow")
    for finding in entry.findings:
        name = "Recovered" if finding.recovered else "Finding"
        yield field(name, words.one_line(finding.statement), _NAMES)


def _text(name: str, lines: list[str], height: int | None) -> Iterator[Line]:
    for index, line in enumerate(lines):
        lead = ((("" if index else name).ljust(_NAMES - 2), "bold"), _BAR)
        yield Line(line, lead=lead, height=height, margin=_BAR)


def render_replay(report: Report, entries: Sequence[Entry]) -> Screen:
    lines = list(replay_header(report.run))
    for entry in entries:
        lines += [BLANK, *step_frame(report, entry)]
    return Screen(lines)


def replay_header(run: Run) -> Iterator[Line]:
    yield heading(f"Replay of run {run.id}. Nothing is executed.")
    if run.header.keep is not Keep.FULL:
        yield aside(words.HOW_TO_KEEP_TEXT[run.header.keep])


def screenful(report: Report, entry: Entry, now: State, width: int, height: int) -> list[Line]:
    """As much of a step, above the state after it, as fits."""
    for most, wrap, latest in _LIMITS:
        lines = [
            *step_frame(report, entry, most, wrap),
            BLANK,
            *state_lines(report.run, now, latest),
        ]
        if Screen(lines).plain(width).count("\n") < height:
            break
    return lines


def state_lines(run: Run, now: State, latest: int = 5) -> Iterator[Line]:
    yield Line(f"After step {now.step}", "bold cyan")
    files = [
        (
            short_paths(words.one_line(file.path)),
            (words.steps(reversed(file.steps), limit=3), "dim"),
        )
        for file in now.files
    ]
    yield from _latest("Changed", files, "no change recorded so far", latest)
    checks = [
        (
            brief(run.steps[check.step - 1]) or f"check {check.result.number}",
            (
                f"{words.check(check.result)} at step {check.step}"
                + (", edited since" if check.stale else ""),
                "green" if check.result.ok else "red",
            ),
        )
        for check in now.checks
    ]
    yield from _latest("Checks", checks, "none so far", latest)
    size = words.plural(now.context_tokens, "token") if now.context_tokens else None
    estimated = f"about {size}, estimated from sizes" if size and now.context_from_sizes else size
    yield field("Context", estimated or "unknown", _NAMES)


def _latest(
    name: str, items: list[tuple[str, tuple[str, str]]], nothing: str, most: int
) -> Iterator[Line]:
    if not items:
        yield field(name, nothing, _NAMES, "dim")
    for index, (text, note) in enumerate(items[::-1][:most]):
        yield Line(text, lead=((("" if index else name).ljust(_NAMES), "bold"),), tail=(note,))
    if len(items) > most:
        yield field("", f"and {len(items) - most:,} earlier", _NAMES, "dim")
