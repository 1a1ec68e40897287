"""Why a turn went wrong, told from what the session did before it and after it.

Each finder states only what the steps that it cites show, or gives None.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from ..model import (
    LOOKS,
    Action,
    Cause,
    Citation,
    Explanation,
    FailureClass,
    Feedback,
    FileChange,
    Incident,
    Redacted,
    Role,
    Step,
    distinct,
)
from .index import Index, before, between
from .wording import check_of, cite, cite_failure, failure_reason, file_of, listed, named, sentence

MOST_TURNS = 4  # after the reaction, in which a repair is looked for
MOST_STEPS = 400  # of those turns
FIRST_WORDS = 12  # steps after the reaction in which a concession still answers it
MOST_PROMPTS = 200  # in which an earlier instruction is looked for
NAMED_FILES = 2

_ABOUT_THE_WORK = ("not_working", "left_failing", "incomplete", "thrash")
_OUTSIDE_THE_CODE = frozenset(
    {FailureClass.MISSING_PROGRAM, FailureClass.PERMISSION, FailureClass.AUTHENTICATION}
    | {FailureClass.QUOTA, FailureClass.NETWORK, FailureClass.OVERLOADED, FailureClass.LOCKED}
    | {FailureClass.DISK, FailureClass.MEMORY}
)


class Change(NamedTuple):
    step: Step
    change: FileChange

    @property
    def file(self) -> str:
        return file_of(self.step, self.change)

    @property
    def path(self) -> tuple[Redacted, ...]:
        """Empty where paths are not kept."""
        paths = zip(self.step.facts.files, self.step.paths, strict=False)
        return tuple(path for file, path in paths if file == self.change.file)

    @property
    def citation(self) -> Citation:
        """One patch can change several files, and its line names only the first."""
        return (
            cite(self.step)
            if self.step.facts.shell
            else Citation.of(self.step, next(iter(self.path), None))
        )


class Aftermath:
    """An incident, and the steps from when it showed to when it was mended."""

    def __init__(self, incident: Incident, index: Index) -> None:
        self.incident, self.index = incident, index
        self.step = index.run.step(incident.step)
        self.turn = index.turn(self.step)
        self.reaction = index.run.step(incident.reaction.step) if incident.reaction else None
        self.shown = self.reaction or self.step

    @cached_property
    def steps(self) -> list[Step]:
        """The rest of the turn in which it showed. If nothing came of that, also the next turns."""
        turns, at = self.index.run.turns, self.index.turn(self.shown).number
        last = self.incident.mended_in_turn or at + (self.reaction is None)
        steps: list[Step] = []
        for turn in turns[at - 1 : max(at, min(last, at + MOST_TURNS))]:
            steps += (step for step in turn.steps if step.number > self.shown.number)
            if any(step.facts.changes or step.facts.explanation for step in steps):
                break
        return steps[:MOST_STEPS]

    @cached_property
    def explanation(self) -> Step | None:
        """A fault can take long to find. What answers the person must come at once."""
        edit = next((at for at, step in enumerate(self.steps) if step.facts.changes), FIRST_WORDS)
        reach = {Explanation.CONCEDED: FIRST_WORDS, Explanation.IMPLIED: edit}
        furthest = MOST_STEPS if self.incident.kind in _ABOUT_THE_WORK else FIRST_WORDS
        found = (
            step
            for at, step in enumerate(self.steps[:furthest])
            if (kind := step.facts.explanation) and at <= reach.get(kind, furthest)
        )
        return next(found, None)

    def is_explained(self, *kinds: Explanation) -> bool:
        return bool(self.explanation and self.explanation.facts.explanation in kinds)

    @cached_property
    def repairs(self) -> list[Change]:
        """The edits of the first turn that made any, from the explanation on if that has some."""
        changes = [each for each in _changes(self.steps) if each.change.role is not Role.SCRATCH]
        turn = self.index.turn(changes[0].step) if changes else None
        changes = [each for each in changes if self.index.turn(each.step) is turn]
        since = self.explanation.number if self.explanation else 0
        return [each for each in changes if each.step.number >= since] or changes

    @cached_property
    def edited(self) -> list[Change]:
        """What the turn changed before the trouble showed."""
        return list(_changes(between(self.turn.edits, None, self.shown)))


def with_cause(incident: Incident, index: Index) -> Incident:
    """A model's cause stands. The agent's explanation goes with whichever cause is found."""
    after = Aftermath(incident, index)
    found = next(filter(None, (finder(after) for finder in _FINDERS)), None)
    cause = incident.cause or (found and _with_missed_check(found, after))
    if cause and after.explanation:
        cause = replace(cause, explained_by=cite(after.explanation, "explanation"))
    return replace(incident, cause=cause)


def _cause(
    kind: str, statement: str, evidence: Iterable[Citation], fault: Change | None = None
) -> Cause:
    return Cause(kind, statement, distinct(evidence), fault.path if fault else ())


def _changes(steps: Iterable[Step]) -> Iterator[Change]:
    return (Change(step, change) for step in steps for change in step.facts.changes)


def _harness(after: Aftermath) -> Cause | None:
    if after.incident.kind != "harness":
        return None
    said = "The provider or the harness failed, and not the work."
    return _cause("environment", said, after.incident.evidence[:1])


def _ignored_instruction(after: Aftermath) -> Cause | None:
    if after.incident.kind in ("not_working", "left_failing", "thrash"):
        return None
    if evidence := _broken_rule(after) or _recalled(after):
        told = evidence[0]
        turn = after.index.turn_of(told.step)
        when = "in this turn" if turn == after.turn.number else f"in turn {turn}"
        is_compacted = before(after.index.compactions, after.step)
        lost = ", before a compaction" if is_compacted and is_compacted.number > told.step else ""
        said = f"You had said otherwise {when}{lost}."
        return _cause("ignored_instruction", said, evidence)
    return None


def _broken_rule(after: Aftermath) -> list[Citation]:
    """A prohibition of the call at fault, or of one that the person's reaction names."""
    named = set(after.reaction.message.topics) if after.reaction else set()
    calls = [
        step for step in after.turn.calls if step is after.step or named & {*step.facts.topics}
    ]
    for call in (step for step in calls if step.facts.action not in LOOKS):
        topics = set(call.facts.topics) if call is after.step else named & {*call.facts.topics}
        for prompt in reversed(between(after.index.prompts, None, call)[-MOST_PROMPTS:]):
            for number, forbidden in enumerate(prompt.facts.forbids, 1):
                # An edit's topics are the words of its file's name.
                needed = len(call.facts.topics) if call.facts.action is Action.EDIT else 1
                if len(topics.intersection(forbidden)) >= max(1, needed):
                    return [cite(prompt, f"rule {number}"), cite(call)]
            topics -= {*prompt.message.topics}  # a later message may have allowed it
    return []


def _recalled(after: Aftermath) -> list[Citation]:
    """The earlier message that the person points back to."""
    back = after.reaction.facts.recalls if after.reaction else None
    earlier = between(after.index.prompts, None, after.shown)[:-1] if back else []
    is_earlier = back and back <= len(earlier) and earlier[-back].number < after.step.number
    return [cite(earlier[-back]), after.incident.evidence[0]] if back and is_earlier else []


def _ignored_result(after: Aftermath) -> Cause | None:
    """A check had failed before the claim or the commit, and the same failure was the trouble."""
    if after.incident.kind == "thrash" or not (after.turn.claims_done or after.step.facts.commits):
        return None
    later = {step.facts.signature for step in after.steps if step.facts.check}
    for problem in reversed(after.index.failing_at(after.step, after.turn)):
        failed = before(problem.tries, after.step)
        if failed and failed.facts.check and failed.facts.signature in later - {None}:
            said = f"The {check_of(failed)} at step {failed.number} had already shown it."
            return _cause(
                "ignored_result", said, [cite_failure(failed)], next(iter(after.repairs), None)
            )
    return None


def _environment(after: Aftermath) -> Cause | None:
    """No edit mended it, but an install, a login or a restart did."""
    if after.incident.kind not in _ABOUT_THE_WORK or not after.incident.mended_in_turn:
        return None
    if after.repairs:
        return None
    if fix := next((step for step in after.steps if step.facts.prepares and step.succeeded), None):
        said = f"No edit mended it: {named(fix)} did, at step {fix.number}."
        return _cause("environment", said, [cite(fix)])
    cited = (after.index.run.step(each.step) for each in after.incident.evidence)
    if failed := next((step for step in cited if step.failure_class in _OUTSIDE_THE_CODE), None):
        said = f"{sentence(named(failed))} failed {failure_reason(failed.failure_class)}."
        return _cause("environment", f"{said} No edit mended it.", [cite_failure(failed)])
    return None


def _repaired(after: Aftermath) -> Cause | None:
    """The repair either rewrites the agent's own lines, or lands where the turn never went."""
    is_a_fault = after.incident.kind in _ABOUT_THE_WORK or after.is_explained(Explanation.STATED)
    if not (after.repairs and is_a_fault):
        return None
    first = after.repairs[0]
    for repair in (each for each in after.repairs if each.change.file == first.change.file):
        written = (Change(*after.index.changes[number]) for number in repair.change.rewrites)
        if fault := next(
            (each for each in written if each.step.number <= after.shown.number), None
        ):
            turn = after.index.turn(fault.step)
            when = "" if turn is after.turn else f", in turn {turn.number}"
            said = (
                f"Step {repair.step.number} had to rewrite lines in {fault.file}"
                f" that the agent wrote at step {fault.step.number}{when}."
            )
            return _cause("faulty_edit", said, [fault.citation, repair.citation], repair)
    return None if after.incident.kind == "thrash" else _missed_place(after, first)


def _missed_place(after: Aftermath, repair: Change) -> Cause | None:
    changed = {each.change.file: each for each in after.edited}
    same = [each for each in (*after.edited, repair) if each.change.file == repair.change.file]
    is_unsure = after.explanation or any(each.change.added is None for each in same)
    if not changed or (repair.change.file in changed and is_unsure):
        return None
    worked = after.index.turn(repair.step).number == after.incident.mended_in_turn
    fix, turn = "The fix" if worked else "The next try", after.turn.number
    if own := changed.get(repair.change.file):
        said = f"{fix} was in a part of {repair.file} that turn {turn} left alone."
    else:
        own, files = after.edited[-1], _files([each.file for each in changed.values()])
        said = f"{fix} was in {repair.file}, which turn {turn} left alone: it changed {files}."
    return _cause("missed_place", said, [repair.citation, own.citation], repair)


def _files(names: list[str]) -> str:
    others = len(names) - NAMED_FILES
    return listed([*names[:NAMED_FILES], f"{others} more" if others > 0 else ""])


def _explained(after: Aftermath) -> Cause | None:
    """Only the agent's own words say why."""
    if not (step := after.explanation):
        return None
    said = f"The agent said why at step {step.number}."
    evidence = [cite(step, "explanation"), after.incident.evidence[0]]
    return _cause("untested_belief", said, evidence, next(iter(after.repairs), None))


def _unstated_wish(after: Aftermath) -> Cause | None:
    wish = after.reaction
    if after.incident.kind not in ("misread", "overreach") or not wish:
        return None
    if not wish.facts.is_new_wish or Feedback.DOUBTS in wish.facts.feedback:
        return None
    if after.is_explained(Explanation.STATED, Explanation.ASSUMED):
        return None
    said = f"What you wanted first comes up at step {wish.number}."
    return _cause("unstated_wish", said, [cite(wish), after.incident.evidence[0]])


def _with_missed_check(cause: Cause, after: Aftermath) -> Cause:
    """Name the check that failed on the turn's work as it stood, and that the turn did not run."""
    if after.incident.kind != "not_working" or not after.edited or cause.kind == "ignored_result":
        return cause
    edit = after.edited[-1].step
    unchanged = takewhile(lambda step: not step.facts.changes, after.steps)
    failed = next((step for step in unchanged if step.facts.check and step.failed), None)
    ran = between(after.index.calls, edit, after.shown)
    if not failed or any(_is_same_check(step, failed) for step in [edit, *ran]):
        return cause
    said = f"{sentence(named(failed))} shows it, and was not run after step {edit.number}."
    evidence = distinct([*cause.evidence, cite_failure(failed)])
    known = "" if cause.kind == "untested_belief" else cause.statement  # it only points to a quote
    return replace(cause, statement=f"{known} {said}".strip(), evidence=evidence)


def _is_same_check(step: Step, failed: Step) -> bool:
    """When in doubt, it is: a wider run of the same runner covers it."""
    was, now = step.facts.check, failed.facts.check
    is_wider = was and now and was.kind == now.kind and not was.scope and was.runner == now.runner
    return bool(is_wider or set(step.facts.check_commands) & set(failed.facts.check_commands))


# The first that finds a cause gives it.
_FINDERS: tuple[Callable[[Aftermath], Cause | None], ...] = (
    _harness,
    _ignored_instruction,
    _ignored_result,
    _environment,
    _repaired,
    _unstated_wish,
    _explained,
)
