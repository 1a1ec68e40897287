"""The screen of `lessons`."""

from collections.abc import Iterator, Sequence

from ... import words
from ...history.lessons import SESSIONS, Lesson
from ...history.summary import Summary
from ...model import Keep
from .. import recurrences
from .history import cited
from .layout import BLANK, Line, Screen, aside, field, heading

_INDENT = (("   ", ""),)


def render_lessons(
    found: Sequence[Lesson], runs: Sequence[Summary], limit: int, program: str
) -> Screen:
    stored = words.plural(len(runs), "session")
    if not found:
        hint = f"A lesson needs the same thing in {SESSIONS} sessions of a project."
        if bare := sum(run.keep is Keep.METADATA for run in runs):
            hint += f" It also needs their commands, and {bare:,} are kept as `metadata`."
        return Screen([heading(f"No lessons in {stored}."), aside(hint), _next(program, "scan")])
    lines = [heading(f"{words.plural(len(found), 'lesson')} from {stored}, the costliest first.")]
    for rank, lesson in enumerate(found[:limit], 1):
        lines += [BLANK, *_lesson(rank, lesson)]
    lines.append(BLANK)
    if len(found) > limit:
        lines.append(aside(f"and {len(found) - limit:,} more with --limit or --json"))
    lines.append(aside(f"To see whether one worked: {program} lessons --since DATE"))
    first = found[0].seen.evidence[0]
    lines.append(_next(program, f"timeline {first.run_id} --step {first.step}"))
    return Screen(lines, max_width=110)


def _lesson(rank: int, lesson: Lesson) -> Iterator[Line]:
    seen, project = lesson.seen, f" in {lesson.project}" if lesson.project else ""
    count = (words.plural(seen.sessions, "session"), "bold")
    yield Line(f"Add to {lesson.where}{project}", "bold", ((f"{rank}. ", "bold"),), (count,))
    yield Line(lesson.text, "green", _INDENT, whole=True)
    yield Line(lesson.why, "", _INDENT, height=None)
    if lesson.caution:
        yield Line(lesson.caution, "yellow", _INDENT, height=None)
    yield Line(
        words.joined(recurrences.lost(seen), recurrences.when(seen)), "dim", _INDENT, height=2
    )
    if rates := recurrences.rates(lesson):
        yield Line(rates, "bold", _INDENT, height=2)
    yield Line(cited(seen.evidence), "cyan", _INDENT, height=2)


def _next(program: str, command: str) -> Line:
    return field("Next", f"{program} {command}", 7)
