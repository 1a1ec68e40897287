"""Playback in the terminal. It only prints what was recorded."""

from collections.abc import Iterator, Sequence

from ... import words
from ...model import Keep, Run
from ..details import brief, short_paths
from ..replay.state import State
from ..timeline import Entry, Timeline
from .layout import BLANK, Line, Sheet, aside, field, heading
from .step import frame

_NAMES = 11
# The lines of each text, the rows that one may wrap over, and the files and checks in the state.
_ROOMS = ((30, 3, 5), (16, 3, 5), (8, 3, 5), (8, 1, 3), (4, 1, 3), (2, 1, 2), (1, 2, 2), (1, 1, 1))


def render(timeline: Timeline, entries: Sequence[Entry]) -> Sheet:
    lines = list(opening(timeline.run))
    for entry in entries:
        lines += [BLANK, *frame(timeline, entry)]
    return Sheet(lines)


def opening(run: Run) -> Iterator[Line]:
    yield heading(f"Replay of run {run.id}. Nothing is executed.")
    if run.header.keep is not Keep.FULL:
        yield aside(words.HOW_TO_KEEP_TEXT[run.header.keep])


def screenful(timeline: Timeline, entry: Entry, now: State, width: int, height: int) -> list[Line]:
    """As much of a step, above the state after it, as fits."""
    for most, wrap, latest in _ROOMS:
        lines = [*frame(timeline, entry, most, wrap), BLANK, *state(timeline.run, now, latest)]
        if Sheet(lines).plain(width).count("\n") < height:
            break
    return lines


def state(run: Run, now: State, latest: int = 5) -> Iterator[Line]:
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
