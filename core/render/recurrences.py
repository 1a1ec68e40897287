"""How the terminal and the page tell what recurs."""

from .. import words
from ..history.lessons import SESSIONS, Lesson, Rate
from ..history.recurring import Recurrence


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


def rates(lesson: Lesson) -> str | None:
    if lesson.before is None or lesson.after is None:
        return None
    return f"before: {_rate(lesson.before)}; since: {_rate(lesson.after)}"


def _rate(rate: Rate) -> str:
    if not rate.of:
        return "no sessions"
    share = words.percent(rate.sessions / rate.of)
    return f"{rate.sessions:,} of {words.plural(rate.of, 'session')} ({share})"
