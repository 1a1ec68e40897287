"""Problems: each failure, from where it first shows to where it is mended.

The command that mends a failure is seldom the one that failed. So each failure lists the outcomes
that would make up for it, each step lists those that it achieved, and the two are matched.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from enum import Enum, auto

from msgspec import Struct

from ..model import LOOKS, Action, Check, FailureClass, Harm, Kind, Status, Step, Turn

# The call itself was wrong, so its correction can name another file or tool.
CALL_MISTAKES = (FailureClass.NOT_FOUND, FailureClass.BAD_ARGUMENTS, FailureClass.UNKNOWN_TOOL)
MOST_UNDONE = 20  # failed checks that one undo can reach back over


class Subject(Enum):
    """What failed."""

    CHECK = auto()
    EDIT = auto()
    SUBAGENT = auto()
    CALL = auto()


class Problem(Struct, frozen=True):
    """The failures in one turn that had the same goal and the same ending."""

    subject: Subject
    tries: list[Step]
    mended_by: Step | None  # in this turn or a later one

    @property
    def last(self) -> Step:
        return self.tries[-1]

    @property
    def failure_class(self) -> FailureClass:
        return self.last.failure_class

    @property
    def alike(self) -> list[Step]:
        """The tries that failed as the last one did. The agent got past what stopped the others."""
        last = self.last.facts
        known = self.failure_class not in (FailureClass.OTHER, FailureClass.NOT_FOUND)
        by_cause = self.subject is not Subject.CHECK
        return [
            step
            for step in self.tries
            if step.facts.signature == last.signature
            or (
                by_cause
                and step.failure_class is self.failure_class
                and (known or step.facts.similar == last.similar)
            )
        ]


def problems_by_turn(turns: Sequence[Turn], recovery: dict[int, Step]) -> dict[int, list[Problem]]:
    problems = {}
    for turn in turns:
        tries = defaultdict(list)
        for step in turn.own:
            if step.facts.failure and step.outcome and step.status is not Status.CANCELLED:
                mended_by = recovery.get(step.number)
                tries[_goal(step), mended_by and mended_by.number].append(step)
        problems[turn.number] = [
            Problem(subject_of(steps[0]), steps, recovery.get(steps[0].number))
            for steps in tries.values()
        ]
    return problems


def subject_of(step: Step) -> Subject:
    facts = step.facts
    if facts.check and not facts.check.ok:  # else another part of the command line failed
        return Subject.CHECK
    if facts.action is Action.DELEGATE:
        return Subject.SUBAGENT
    # In a shell, only a substitution is plainly an edit. A denial is the person's decision.
    edits = facts.action is Action.EDIT and facts.files and (facts.failed_edit or not facts.shell)
    return Subject.EDIT if edits and step.status is not Status.DENIED else Subject.CALL


def _goal(step: Step) -> Hashable:
    facts = step.facts
    if step.failure_class is FailureClass.UNKNOWN_TOOL:
        return FailureClass.UNKNOWN_TOOL
    if facts.check and not facts.check.ok:
        return Subject.CHECK, facts.check.kind
    return subject_of(step), facts.programs[-1:] or (facts.action, facts.names)


def recoveries(steps: Sequence[Step]) -> dict[int, Step]:
    """For each failure that was made up for, by its number, the first step that did so."""
    nearest: dict[Hashable, Step] = {}
    widest: dict[Hashable, Step] = {}  # the run of tests with the most passes
    unedited: set[Hashable] = set()  # achieved with no edit since the step at hand
    found = {}
    for step in reversed(steps):
        if step.facts.failure:
            later = [by[need] for need in _needs(step) for by in (nearest, widest) if need in by]
            if later := [each for each in later if _covers(each, step)]:
                found[step.number] = min(later, key=lambda each: each.number)
        if step.facts.changes:
            nearest.update({("edited, then", outcome): nearest[outcome] for outcome in unedited})
            unedited.clear()
        for outcome in _achievements(step):
            nearest[outcome] = step
            if step.facts.check:
                widest[outcome] = max(step, widest.get(outcome, step), key=_passed)
                unedited.add(outcome)
    return found


def undone(steps: Sequence[Step]) -> dict[int, Step]:
    """The checks that failed on a temporary change, and those changes, with the step that undid it.

    An agent breaks the code, or takes its fix out, to see a test fail. That says nothing of the
    final state, provided that the undo leads back to what passed, or brings the fix back.
    """
    found: dict[int, Step] = {}
    failures: deque[Step] = deque(maxlen=MOST_UNDONE)
    changed: dict[Hashable, Step] = {}  # the latest step for each of `_ways_to_undo`
    passed: set[str] = set()
    for step in steps:
        facts, check = step.facts, step.facts.check
        if step.kind is Kind.PROMPT and not step.agent:
            changed.clear()
            passed.clear()
        if check and not check.ok and facts.restores_after_check:
            found[step.number] = step
        for start in (changed[way] for way in _undoes(step) if way in changed):
            brings_back = facts.restores or _takes_back(start)
            for failure in (each for each in failures if each.number >= start.number):
                if brings_back or failure.facts.check_kind in passed:
                    found.setdefault(failure.number, step)
                    found.setdefault(start.number, step)
        changed.update(dict.fromkeys(_ways_to_undo(step), step))
        if check and check.ok:
            passed.add(check.kind)
        elif check:
            failures.append(step)
    return found


def _takes_back(step: Step) -> bool:
    facts = step.facts
    return facts.harm in (Harm.STASH, Harm.DISCARD) or any(each.undoes for each in facts.changes)


def _ways_to_undo(step: Step) -> Iterator[Hashable]:
    facts = step.facts
    for change in facts.changes:
        yield from (("reverse", change.number), ("replace", change.file), ("replace", None))
        if change.after is None:  # its text is unknown, so any edit may be its reverse
            yield "edit", change.file
    if facts.switches:
        yield "switch"
    if facts.harm in (Harm.STASH, Harm.DISCARD) or facts.restores:
        yield "restore"
        yield from (("replace", file) for file in facts.files)


def _undoes(step: Step) -> Iterator[Hashable]:
    facts = step.facts
    for change in facts.changes:
        yield from (("reverse", change.undoes), ("edit", change.file))
        if change.after is None:  # it is deleted, copied over or rewritten by a script
            yield "replace", change.file
    if facts.switches:
        yield "switch"
    if facts.restores and step.status is not Status.ERROR:
        yield "restore"
    elif facts.harm is Harm.DISCARD:
        yield from (("replace", file) for file in facts.files or [None])


def _passed(step: Step) -> int:
    return (step.facts.check and step.facts.check.passed) or 0


def _covers(later: Step, failed: Step) -> bool:
    """A run of one test does not show that two failing tests now pass."""
    old, new = failed.facts.check, later.facts.check
    if not (old and new and old.kind == new.kind == "test") or old.number == new.number:
        return True
    return new.passed is None or new.passed >= min(old.failed or 0, len(old.failing))


def _needs(step: Step) -> Iterator[Hashable]:
    """The outcomes of which any one makes up for this failure."""
    facts = step.facts
    if step.outcome is None:  # a model request
        yield "responded", step.agent
    elif facts.check and not facts.check.ok:
        yield from _passes_for(facts.check)
        yield from (("reran", command) for command in facts.check.commands)
        if facts.check.kind != "test":  # a compiler or a linter names the files at fault
            yield from (("passed on", facts.check.kind, name) for name in facts.mentions)
        yield "repeated", facts.arguments or -step.number
        yield "got past", facts.programs[-1:]
        # A trial script can be thrown away.
        trials = facts.names if facts.check.runner is None else facts.check.scope
        yield from (("deleted", name) for name in trials)
    else:
        yield "called", facts.action, facts.similar or -step.number
        yield "ran", facts.programs[-1:]  # a chain is whole once its end has run
        yield from _alternatives(step)
        yield from (("ran bare", command) for command in facts.wrapped)
        yield from (("ran wrapped", command) for command in facts.commands[-1:])


def _alternatives(step: Step) -> Iterator[Hashable]:
    """Other ways to the end that a failed call had."""
    facts, failure_class = step.facts, step.failure_class
    mistake = failure_class in CALL_MISTAKES
    if facts.action is Action.CHECK:  # it never started, or never finished
        yield "checked", facts.check_kind
    elif facts.action is Action.RUN and (
        mistake or facts.setup or failure_class is FailureClass.MISSING_PROGRAM
    ):
        yield from (("worked on", topic) for topic in facts.topics)
        yield from (
            ("scripted", name)
            for name in facts.names
            if failure_class is FailureClass.MISSING_PROGRAM
        )
    elif failure_class is FailureClass.CONFLICT:
        yield from (("wrote", name) for name in facts.mentions)
    elif facts.action is Action.EDIT:
        yield "redid", facts.failed_edit
        # After text did not match, another edit to the file can be about something else.
        how = (
            "scripted"
            if facts.failed_edit and failure_class is FailureClass.EDIT_MISMATCH
            else "wrote"
        )
        yield from ((how, name) for name in facts.names)
        if mistake or not facts.names:
            yield "did", Action.EDIT
    elif facts.action in LOOKS:
        yield from (("saw", name) for name in facts.names)
        yield from (("did", action) for action in LOOKS if mistake)
    elif failure_class is FailureClass.UNKNOWN_TOOL or (
        mistake and facts.action is None and not step.parent
    ):
        # Some harnesses record only their rejection of a malformed call.
        yield from (("did", action) for action in Action)


def _passes_for(failed: Check) -> Iterator[Hashable]:
    """The same check, a wider one, or one narrowed to the tests that failed."""
    yield "passed", failed.number
    yield "passed all", failed.kind, failed.runner
    yield "passed all", failed.kind, None
    if failed.runner is None or failed.scope:
        yield "passed some", failed.kind, ()
    scope = () if len(failed.scope) > 1 and failed.failing_in else failed.scope
    yield from (("passed on", failed.kind, name) for name in (*scope, *failed.failing_in))
    yield from (("edited, then", ("passed on", failed.kind, name)) for name in failed.scope)
    if failed.scope and not failed.failing:  # with no test named, it may not have run at all
        yield "edited, then", ("passed any", failed.kind)
    if failed.kind == "build":  # tests can run on code that a type checker rejects
        yield "edited, then", "tests ran"


def _achievements(step: Step) -> Iterator[Hashable]:
    facts = step.facts
    if step.kind in (Kind.CALL, Kind.REPLY):
        yield "responded", step.agent
    for change in facts.changes:
        yield from (("wrote", change.name), ("did", Action.EDIT))
        if facts.shell:
            yield "scripted", change.name
        if change.deletes:
            yield "deleted", change.name
    yield from (("redid", edit) for edit in facts.redoes)
    for check in facts.checks:
        yield from _passes(check)
    if not step.succeeded or (step.status is Status.RUNNING and facts.action is Action.CHECK):
        return
    yield from (("did", facts.action), ("called", facts.action, facts.similar))
    yield "repeated", facts.arguments
    yield from (("ran", (program,)) for program in facts.programs)
    yield from (("ran bare", command) for command in facts.commands)
    yield from (("ran wrapped", command) for command in facts.wrapped)
    yield from (("got past", (program,)) for program in facts.programs[:-1])
    yield from (("saw", name) for name in facts.names)
    # A pipe can hide how a check ended, but then nothing shows that it still fails.
    yield from (("reran", command) for command in facts.check_commands if not facts.ran_nothing)
    if facts.action is Action.CHECK:
        yield "checked", facts.check_kind
    elif facts.action is Action.RUN:  # a script that names a file may have changed it
        yield from ((how, name) for name in facts.names for how in ("wrote", "scripted"))
        yield from (("worked on", topic) for topic in facts.topics)


def _passes(check: Check) -> Iterator[Hashable]:
    yield from (("checked", kind) for kind in (check.kind, None))  # old facts lack `check_kind`
    if check.kind == "test" and (check.passed or check.ok):
        yield "tests ran"
    if check.ok:
        yield "passed any", check.kind
        yield from (("passed", check.number), ("passed some", check.kind, check.scope))
        yield from (("passed on", check.kind, name) for name in check.scope)
        if not check.scope:
            yield "passed all", check.kind, check.runner
