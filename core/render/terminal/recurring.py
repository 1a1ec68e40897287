"""What recurs across sessions: the screens of `triage` and `lessons`."""

from collections.abc import Callable, Iterator, Sequence

from ... import words
from ...history.lessons import SESSIONS, Frequency, Lesson
from ...history.recurring import Evidence, Recurrence
from ...history.summary import OccurrenceKind, Summary
from ...history.triage import Group
from ...model import Keep
from .layout import (
    BLANK,
    INDENT,
    Line,
    Screen,
    aside,
    heading,
    more_with_limit,
    next_commands,
    ranked,
)

_CITED = 3


def render_triage(groups: Sequence[Group], runs: int, limit: int, program: str) -> Screen:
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
        lessons = [f"{program} lessons"] if obstacles or incidents else []
        lines += next_commands(f"{program} explain {groups[0].example.run_id}", *lessons)
    return Screen(lines, max_width=110)


def cited(evidence: Sequence[Evidence]) -> str:
    return words.first_few([f"{each.run_id} step {each.step}" for each in evidence], _CITED)


def _section(
    title: str,
    groups: Sequence[Group],
    limit: int,
    told: Callable[[int, Group], Iterator[Line]],
) -> list[Line]:
    lines = [heading(title), BLANK] if groups else []
    for rank, group in enumerate(groups[:limit], 1):
        lines += [*told(rank, group), BLANK]
    if more := more_with_limit(groups, limit):
        lines += [*more, BLANK]
    return lines


def _recurring(rank: int, group: Group) -> Iterator[Line]:
    seen, indent = group.seen, ((" " * len(f"{rank}. "), ""),)
    yield ranked(rank, words.one_line(group.title), words.plural(seen.sessions, "session"))
    told = words.joined(group.project, lost(seen), when(seen))
    yield Line(words.one_line(told), "dim", indent, height=2)
    if group.source == "obstacle" and group.example.message:
        yield Line(words.one_line(group.example.message), "yellow", indent)
    yield Line(cited(seen.evidence), "cyan", indent, height=2)


def _group(rank: int, group: Group) -> Iterator[Line]:
    indent = (" " * len(f"{rank}. "), "")
    title = f"{group.title}: {group.subject}" if group.subject else group.title
    yield ranked(rank, words.one_line(title), words.plural(group.count, "run"))
    verdicts = (f"{n:,} {words.verdict(verdict)}" for verdict, n in group.verdicts.items())
    yield Line(
        words.joined(*verdicts, words.cost(group.totals), when(group.seen)), "dim", (indent,)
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
        scan = next_commands(f"{program} scan")
        return Screen([heading(f"No lessons in {stored}."), aside(hint), *scan])
    lines = [heading(f"{words.plural(len(found), 'lesson')} from {stored}, the best first.")]
    for rank, lesson in enumerate(found[:limit], 1):
        lines += [BLANK, *_lesson(rank, lesson)]
    lines += [BLANK, *more_with_limit(found, limit)]
    lines.append(aside(f"To see whether one worked: {program} lessons --since DATE"))
    first = found[0].seen.evidence[0]
    lines += next_commands(f"{program} timeline {first.run_id} --step {first.step}")
    return Screen(lines, max_width=110)


def _lesson(rank: int, lesson: Lesson) -> Iterator[Line]:
    seen, project = lesson.seen, f" in {lesson.project}" if lesson.project else ""
    where = f"Already in {lesson.already_in}" if lesson.already_in else f"Add to {lesson.where}"
    yield ranked(rank, f"{where}{project}", words.plural(seen.sessions, "session"))
    yield Line(lesson.text, "green", INDENT, whole=True)
    if lesson.kind is not OccurrenceKind.OBSTACLE:  # whose text says why
        yield Line(lesson.why, "", INDENT, height=None)
    if lesson.caution:
        yield Line(lesson.caution, "yellow", INDENT, height=None)
    yield Line(words.joined(lost(seen), when(seen)), "dim", INDENT, height=2)
    if lesson.before and lesson.after:
        told = f"before: {_rate(lesson.before)}; since: {_rate(lesson.after)}"
        yield Line(told, "bold", INDENT, height=2)
    yield Line(cited(seen.evidence), "cyan", INDENT, height=2)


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


def _rate(rate: Frequency) -> str:
    if not rate.of:
        return "no sessions"
    share = words.percent(rate.sessions / rate.of)
    return f"{rate.sessions:,} of {words.plural(rate.of, 'session')} ({share})"
