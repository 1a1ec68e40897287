"""Steps with their text: one in full, or each in turn as a replay. Nothing is executed."""

from collections.abc import Iterator, Sequence

from ... import words
from ...model import Keep, Run
from .. import details
from ..details import brief, short_paths
from ..replay import State
from ..timeline import Entry, Timeline
from .layout import BLANK, Line, Screen, aside, field, heading
from .timeline import Columns, rows

_NAMES = 11  # the width of the column of names
_BAR = ("│ ", "dim")  # sets trace text apart, so that it cannot pass for a line of ours
_NEIGHBOURS = 2

# The lines of each text, the rows that one may wrap over, and the files and checks in the state.
_LIMITS = ((30, 3, 5), (16, 3, 5), (8, 3, 5), (8, 1, 3), (4, 1, 3), (2, 1, 2), (1, 2, 2), (1, 1, 1))


def render_step(timeline: Timeline, entry: Entry) -> Screen:
    """A step in full, then the steps around it."""
    run, at = timeline.run, timeline.entries.index(entry)
    around = timeline.entries[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1]
    columns = Columns(around)
    lines = [*step_in_full(timeline, entry), BLANK]
    lines += [next(rows(neighbour, columns)) for neighbour in around]
    if run.header.keep is not Keep.FULL:
        lines += [BLANK, aside(words.HOW_TO_KEEP_TEXT[run.header.keep])]
    return Screen(lines)


def step_in_full(timeline: Timeline, entry: Entry) -> Iterator[Line]:
    yield _title(timeline.run, entry)
    yield from (field(name, text, _NAMES) for name, text in details.fields(entry))
    yield from _mentions(entry)
    for name, text in details.texts(entry.step):
        if name:
            yield BLANK
        yield from _text(name, text.splitlines(), height=None)


def step_frame(timeline: Timeline, entry: Entry, most: int = 8, wrap: int = 3) -> Iterator[Line]:
    """A step as a replay plays it: of each text, `most` lines from its start and its end."""
    yield _title(timeline.run, entry)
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
    for cited in entry.mentions:
        yield field("Cited", details.mention(cited), _NAMES, "yellow")
    for told in entry.incidents:
        yield field("Incident", details.incident_mention(told), _NAMES, "yellow")
    for finding in entry.findings:
        name = "Recovered" if finding.recovered else "Finding"
        yield field(name, words.one_line(finding.statement), _NAMES)


def _text(name: str, lines: list[str], height: int | None) -> Iterator[Line]:
    for index, line in enumerate(lines):
        lead = ((("" if index else name).ljust(_NAMES - 2), "bold"), _BAR)
        yield Line(line, lead=lead, height=height, margin=_BAR)


def render_replay(timeline: Timeline, entries: Sequence[Entry]) -> Screen:
    lines = list(replay_header(timeline.run))
    for entry in entries:
        lines += [BLANK, *step_frame(timeline, entry)]
    return Screen(lines)


def replay_header(run: Run) -> Iterator[Line]:
    yield heading(f"Replay of run {run.id}. Nothing is executed.")
    if run.header.keep is not Keep.FULL:
        yield aside(words.HOW_TO_KEEP_TEXT[run.header.keep])


def screenful(timeline: Timeline, entry: Entry, now: State, width: int, height: int) -> list[Line]:
    """As much of a step, above the state after it, as fits."""
    for most, wrap, latest in _LIMITS:
        lines = [
            *step_frame(timeline, entry, most, wrap),
            BLANK,
            *state_lines(timeline.run, now, latest),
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
                f"{words.check(check.result)} at step {check.step}{', edited since' * check.stale}",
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
