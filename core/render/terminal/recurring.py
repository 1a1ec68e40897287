"""What recurs across sessions: the screens of `triage` and `lessons`."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from ... import words
from ...history.lessons import SESSIONS, Lesson, Rate
from ...history.recurring import Evidence, Recurrence
from ...history.summary import OccurrenceKind, Summary
from ...model import Keep
from .layout import BLANK, Line, Screen, aside, field, heading

if TYPE_CHECKING:  # it loads the observer, which `status` does not need
    from ...history.triage import Group


_CITED = 3
_INDENT = (("   ", ""),)


def render_triage(groups: Sequence["Group"], runs: int, limit: int, program: str) -> Screen:
    """Each section has up to `limit` groups."""
    stored = words.plural(runs, "stored run")
    ended, obstacles, incidents, risks = (
        [group for group in groups if group.source == source]
        for source in ("verdict", "obstacle", "incident", "risk")
    )
    lines = [heading(f"None of {stored} ended in trouble.")]
    if ended:
        troubled, ways = sum(group.count for group in ended), words.plural(len(ended), "way")
        lines = _section(f"{troubled:,} of {stored} had trouble, in {ways}.", ended, limit, _group)
    elif groups:
        lines.append(BLANK)
    lines += _section("Turns that went wrong in several sessions", incidents, limit, _recurring)
    lines += _section("Risks that several sessions left untold", risks, limit, _recurring)
    lines += _section(
        "Obstacles that the agent got past again and again", obstacles, limit, _recurring
    )
    if groups:
        lines.append(field("Next", f"{program} explain {groups[0].example.run_id}", 7))
    if obstacles or incidents:
        lines.append(field("", f"{program} lessons", 7))
    return Screen(lines, max_width=110)


def cited(evidence: Sequence[Evidence]) -> str:
    shown = ", ".join(f"{each.run_id} step {each.step}" for each in evidence[:_CITED])
    return shown + (f" and {len(evidence) - _CITED:,} more" if evidence[_CITED:] else "")


def _section(
    title: str,
    groups: Sequence["Group"],
    limit: int,
    told: Callable[[int, "Group"], Iterator[Line]],
) -> list[Line]:
    lines = [heading(title), BLANK] if groups else []
    for rank, group in enumerate(groups[:limit], 1):
        lines += [*told(rank, group), BLANK]
    if len(groups) > limit:
        lines += [aside(f"and {len(groups) - limit:,} more with --limit or --json"), BLANK]
    return lines


def _recurring(rank: int, group: "Group") -> Iterator[Line]:
    number, seen = f"{rank}. ", group.seen
    indent = ((" " * len(number), ""),)
    count = (words.plural(seen.sessions, "session"), "bold")
    yield Line(words.one_line(group.title), "bold", ((number, "bold"),), (count,))
    told = words.joined(group.project, lost(seen), when(seen))
    yield Line(words.one_line(told), "dim", indent, height=2)
    if group.source == "obstacle" and group.example.message:
        yield Line(words.one_line(group.example.message), "yellow", indent)
    yield Line(cited(seen.evidence), "cyan", indent, height=2)


def _group(rank: int, group: "Group") -> Iterator[Line]:
    number = f"{rank}. "
    indent = (" " * len(number), "")
    title = f"{group.title}: {group.subject}" if group.subject else group.title
    count = (words.plural(group.count, "run"), "bold")
    yield Line(words.one_line(title), "bold", ((number, "bold"),), (count,))
    verdicts = (f"{n:,} {words.verdict(verdict)}" for verdict, n in group.verdicts.items())
    yield Line(
        words.joined(*verdicts, words.cost(group.totals), when(group.seen)),
        "dim",
        (indent,),
    )
    example = group.example
    where = example.run_id if example.step is None else f"{example.run_id} step {example.step}"
    yield Line(words.one_line(example.summary), lead=(indent, (f"{where}  ", "cyan")), height=2)
    if group.signature and example.message and not group.subject:
        yield Line(
            words.one_line(example.message), "yellow", (indent, (" " * (len(where) + 2), ""))
        )


def render_lessons(
    found: Sequence[Lesson], runs: Sequence[Summary], limit: int, program: str
) -> Screen:
    stored = words.plural(len(runs), "session")
    if not found:
        hint = f"A lesson needs the same thing in {SESSIONS} sessions of a project."
        if bare := sum(run.keep is Keep.METADATA for run in runs):
            hint += f" It also needs their commands, and {bare:,} are kept as `metadata`."
        return Screen([heading(f"No lessons in {stored}."), aside(hint), _next(program, "scan")])
    lines = [heading(f"{words.plural(len(found), 'lesson')} from {stored}, the best first.")]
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
    where = f"Already in {lesson.already_in}" if lesson.already_in else f"Add to {lesson.where}"
    yield Line(f"{where}{project}", "bold", ((f"{rank}. ", "bold"),), (count,))
    yield Line(lesson.text, "green", _INDENT, whole=True)
    if lesson.kind is not OccurrenceKind.OBSTACLE:  # whose text says why
        yield Line(lesson.why, "", _INDENT, height=None)
    if lesson.caution:
        yield Line(lesson.caution, "yellow", _INDENT, height=None)
    yield Line(words.joined(lost(seen), when(seen)), "dim", _INDENT, height=2)
    if told := _rates(lesson):
        yield Line(told, "bold", _INDENT, height=2)
    yield Line(cited(seen.evidence), "cyan", _INDENT, height=2)


def _next(program: str, command: str) -> Line:
    return field("Next", f"{program} {command}", 7)


def when(seen: Recurrence) -> str:
    """`2026-01-05 to 2026-03-02, rising`."""
    days = (words.day(time) for time in (seen.first_seen, seen.last_seen) if time is not None)
    trend = seen.trend if seen.sessions >= SESSIONS else None
    return ", ".join(filter(None, (" to ".join(dict.fromkeys(days)), trend)))


def lost(seen: Recurrence) -> str:
    """`41 calls · 6 min · $1.20`."""
    calls = words.plural(seen.calls, "call") if seen.calls else None
    seconds = words.duration(seen.seconds) if seen.seconds else None
    return words.joined(calls, seconds, words.cost(seen.cost))


def _rates(lesson: Lesson) -> str | None:
    if lesson.before is None or lesson.after is None:
        return None
    return f"before: {_rate(lesson.before)}; since: {_rate(lesson.after)}"


def _rate(rate: Rate) -> str:
    if not rate.of:
        return "no sessions"
    share = words.percent(rate.sessions / rate.of)
    return f"{rate.sessions:,} of {words.plural(rate.of, 'session')} ({share})"
