"""Lessons: the changes that would have saved most in a project, each ready to paste.

A lesson is our own wording around commands that ran, paths that were read and words that the
person typed. Nothing that a tool printed or a model said goes into one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from .. import words
from ..model import FailureClass, JsonObject, plain
from .recurring import (
    CHECKS,
    Recurrence,
    Seen,
    Sessions,
    commonest_remedy,
    commonest_subject,
    failure,
    runs_of,
)
from .summary import FILE, Occurrence, OccurrenceKind, Summary

SESSIONS = 3  # the fewest that make a lesson
AGENT_INSTRUCTIONS = "AGENTS.md or CLAUDE.md"
REFUSALS = (OccurrenceKind.REFUSAL, OccurrenceKind.CORRECTION)
_ADVICE = {
    "instead": "{failure}: run `{text}`.",
    "with": "{failure}: add `{text}`.",
    "in": "{failure}: run it in `{text}`.",
    "first": "{failure}: run `{text}` first.",
}


class Advice(NamedTuple):
    text: str
    why: str
    where: str = AGENT_INSTRUCTIONS
    caution: str | None = None


# From a run's format and a command, the text, place and caution of a rule that allows it.
AllowRule = Callable[[str, str], tuple[str, str, str] | None]


class Rate(Struct, frozen=True):
    sessions: int
    of: int


class Lesson(Struct, frozen=True):
    kind: OccurrenceKind
    project: str | None
    text: str  # to paste
    where: str
    why: str
    caution: str | None
    seen: Recurrence
    before: Rate | None = None  # these two for a given date
    after: Rate | None = None

    def as_json(self) -> JsonObject:
        row = plain(self)
        seen: JsonObject = row.pop("seen")
        return row | seen


Found = tuple[Advice, list[Seen]]


def lessons(
    projects: Sequence[Sessions],
    allow_rule: AllowRule,
    date: float | None = None,
    elsewhere: Iterable[Occurrence] = (),
) -> list[Lesson]:
    """The costliest first. With a date, each has its rate before and after it.

    A permission rule for all projects must not be refused `elsewhere` either.
    """
    refused = _refused(elsewhere)
    found = []
    for sessions in projects:
        totals = _split(sessions.runs, date)
        for advice, seen in _advice(sessions, allow_rule, refused):
            if len(runs := runs_of(seen)) >= SESSIONS and "[REDACTED" not in advice.text:
                rates = map(Rate, _split(runs, date), totals)
                kind, recurrence = seen[0].occurrence.kind, sessions.recurrence(seen)
                text, why, where, caution = advice
                found.append(
                    Lesson(kind, sessions.project, text, where, why, caution, recurrence, *rates)
                )
    return sorted(found, key=lambda lesson: lesson.seen.loss, reverse=True)


def _split(runs: Sequence[Summary], date: float | None) -> tuple[int, ...]:
    """How many began before the date and how many after: an agent reads its rules at the start."""
    if date is None:
        return ()
    starts = [run.started_at for run in runs if run.started_at is not None]
    return sum(start < date for start in starts), sum(start >= date for start in starts)


def _advice(sessions: Sessions, allow_rule: AllowRule, refused: set[str]) -> Iterator[Found]:
    yield from _on_obstacles(sessions.alike(OccurrenceKind.OBSTACLE))
    yield from _on_late_failures(sessions.alike(OccurrenceKind.LATE_FAILURE))
    yield from map(_on_correction, sessions.alike(OccurrenceKind.CORRECTION).values())
    yield from map(_on_instruction, sessions.alike(OccurrenceKind.INSTRUCTION).values())
    yield from _on_approvals(sessions, allow_rule, refused)


def _on_obstacles(by_signature: dict[str, list[Seen]]) -> Iterator[Found]:
    """Failures that are too few alone can share a class, as a program's missing libraries do."""
    by_class: dict[object, list[Seen]] = defaultdict(list)
    for signature, seen in by_signature.items():
        if found := _on_obstacle(seen):
            yield found
        elif (cause := seen[0].occurrence.cause) is not FailureClass.OTHER:
            by_class[*signature.split()[:2], cause] += seen
    yield from filter(None, map(_on_obstacle, by_class.values()))


def _on_obstacle(seen: Sequence[Seen]) -> Found | None:
    if not (best := commonest_remedy(seen, SESSIONS)):
        return None
    remedy, shared = best
    is_file = shared[0].occurrence.is_about(FILE)
    form = "{failure}: the file is `{text}`." if is_file else _ADVICE[remedy.how]
    text = form.format(failure=failure(shared, remedy.replaces), text=remedy.text)
    return Advice(text, "The same failure was followed by the same remedy."), shared


def _on_late_failures(by_kind: dict[str, list[Seen]]) -> Iterator[Found]:
    """A command that enough sessions skipped is named. Other lessons name the kind of check."""
    left, told = [each for seen in by_kind.values() for each in seen], set()
    while best := commonest_remedy(left, SESSIONS):
        remedy, shared = best
        yield _run_first(f"`{remedy.text}`"), shared
        told |= {each.occurrence.signature for each in shared}
        left = [each for each in left if remedy not in each.occurrence.remedies]
    for kind, seen in by_kind.items():
        if kind not in told:
            best = commonest_remedy(seen, least=2)
            example = f", such as `{best[0].text}`," if best else ""
            yield _run_first(f"the project's {CHECKS[kind]}{example}"), seen


def _run_first(check: str) -> Advice:
    why = "A check failed in CI, in a commit hook or for you, after the agent had left the work."
    return Advice(f"Run {check} before you commit or say that work is done.", why)


def _on_correction(seen: list[Seen]) -> Found:
    if not (command := commonest_subject(seen)):
        text = "When I ask a question, answer it. Change no file until I ask for that."
        return Advice(text, "You corrected edits that were made on a question."), seen
    text = f"Do not run `{command}` unless I ask for it."
    return Advice(text, "You stopped or corrected it when you had not asked for it."), seen


def _on_instruction(seen: list[Seen]) -> Found:
    text = f'In every task, without being told: "{words.one_line(commonest_subject(seen))}".'
    return Advice(text, "You typed this again and again."), seen


def _refused(found: Iterable[Occurrence]) -> set[str]:
    return {f"{each.subject} " for each in found if each.kind in REFUSALS and each.subject}


def _on_approvals(sessions: Sessions, allow_rule: AllowRule, refused: set[str]) -> Iterator[Found]:
    refused_here = _refused(each for run in sessions.runs for each in run.occurrences)
    for command, seen in sessions.alike(OccurrenceKind.APPROVAL).items():
        if len(seen) < SESSIONS or _is_among(command, refused_here):
            continue
        for format in dict.fromkeys(each.run.format for each in seen):
            if rule := allow_rule(format, command):
                text, where, caution = rule
                why = f"`{command}` waited for approval, and you gave it."
                if not (where.startswith("~") and _is_among(command, refused)):
                    own = [each for each in seen if each.run.format == format]
                    yield Advice(text, why, where, caution), own


def _is_among(command: str, refused: set[str]) -> bool:
    """A rule can match by its beginning, so a longer or a shorter command counts too."""
    return any(each.startswith(f"{command} ") or f"{command} ".startswith(each) for each in refused)
