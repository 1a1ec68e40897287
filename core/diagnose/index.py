"""Lookups over a whole run, built once, so that a rule's work on a turn does not grow with it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from ..model import (
    Action,
    Claim,
    FileChange,
    Harm,
    Kind,
    Role,
    Run,
    Status,
    Step,
    StepLists,
    Turn,
    by_agent,
    started_by,
)
from .problems import Problem, problems_by_turn, recoveries, undone

_NUMBER = attrgetter("number")
# The kinds of gap which mean that steps or their text are missing.
_LOSSES = frozenset(
    {"content", "previews", "tool_spans", "skipped_lines", "dropped_events", "partial", "excerpt"}
    | {"results"}
)

HOPS = 2  # how far imports are followed from the files that a failure cites
LOOK_BACK = 50  # checks or edits; it keeps the work for one turn bounded


def between(
    steps: list[Step], first: Step | None, last: Step | None = None, most: int | None = None
) -> list[Step]:
    """Those of `steps` after `first` and up to `last`, and of these the first `most`."""
    found = positions(steps, first, last)[:most]
    return steps[found.start : found.stop]


def positions(steps: list[Step], first: Step | None, last: Step | None = None) -> range:
    """Where those steps are, to count them without copying them."""
    start = bisect_right(steps, first.number, key=_NUMBER) if first else 0
    return range(start, bisect_right(steps, last.number, key=_NUMBER) if last else len(steps))


def after(steps: list[Step], step: Step) -> Step | None:
    """The first of `steps` that follows `step`."""
    at = bisect_right(steps, step.number, key=_NUMBER)
    return steps[at] if at < len(steps) else None


def before(steps: list[Step], step: Step) -> Step | None:
    """The last of `steps` that precedes `step`."""
    at = bisect_left(steps, step.number, key=_NUMBER)
    return steps[at - 1] if at else None


class Index(StepLists):
    """Every list holds the steps of all agents. `before` and `after` read it as of any step."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.steps)
        self.run = run
        self.calls = [step for step in run.steps if step.kind is Kind.CALL]
        self.recovery = recoveries(run.steps)
        self.undone = {
            at: undo
            for at, undo in undone(run.steps).items()
            if undo.number <= self.recovery.get(at, undo).number
        }
        self.recovery |= {at: undo for at, undo in self.undone.items() if run.step(at).failed}
        self._problems = problems_by_turn(run.turns, self.recovery)
        self._turns = {step.number: turn for turn in run.turns for step in turn.steps}
        self._gaps = {gap.kind for gap in run.header.gaps}
        self.has_losses = not self._gaps.isdisjoint(_LOSSES)
        self.claims: dict[int, list[Claim]] = {}  # by turn, as `claims_of` judges them

    def turn(self, step: Step) -> Turn:
        return self._turns[step.number]

    def turn_of(self, step: int) -> int:
        return self._turns[step].number

    def problems(self, turn: Turn) -> list[Problem]:
        """The main agent's problems that showed in a turn, in that order."""
        return self._problems[turn.number]

    def open_problems(self, turn: Turn) -> list[Problem]:
        """Those that the turn did not mend."""
        return [each for each in self.problems(turn) if not self.is_mended(each.last, turn)]

    def is_mended(self, failure: Step, turn: Turn) -> bool:
        """Whether something had made up for a failure by the end of a turn."""
        step = self.recovery.get(failure.number)
        return step is not None and self.turn(step).number <= turn.number

    def failing_at(self, step: Step, turn: Turn) -> list[Problem]:
        """The turn's problems that had shown before a step, and that nothing before it mended."""
        return [
            each
            for each in self.problems(turn)
            if each.tries[0].number < step.number
            if not each.mended_by or each.mended_by.number >= step.number
        ]

    def is_last_work(self, turn: Turn) -> bool:
        """No later turn edits or checks anything, so what this one left is still there."""
        return not (after(self.checkable_edits, turn.last) or after(self.checks, turn.last))

    def first_run_after(self, edit: Step) -> Step | None:
        """The first call that can have executed, built or checked what an edit wrote.

        Only None is certain. It is the edit itself if that command line also ran a program.
        """
        return edit if edit.facts.shell and edit.facts.programs else after(self._executions, edit)

    @cached_property
    def _executions(self) -> list[Step]:
        """A poll counts, since a server or a watcher picks up an edit by itself."""
        runs = {step.number for step in self.runs}
        return [
            step
            for step in self.calls
            if step.number in runs or step.facts.executes or step.facts.action is Action.WAIT
            if step.status is not Status.DENIED
        ]

    @cached_property
    def activity(self) -> list[Step]:
        """The calls that execute something or poll it, and the results of background work."""
        executed = {step.number for step in self._executions}
        steps = self.run.steps
        return [step for step in steps if step.number in executed or step.kind is Kind.RESULT]

    @cached_property
    def followed(self) -> set[int | None]:
        """The calls that started a subagent whose steps are in the record."""
        return {started_by(steps) for agent, steps in by_agent(self.run.steps).items() if agent}

    @cached_property
    def trials(self) -> set[int]:
        """A temporary change, its undoing and the failure in between leave all as it was."""
        return {*self.undone, *(undo.number for undo in self.undone.values())}

    @cached_property
    def lacks_beginning(self) -> bool:
        """Whether the session had turns before the record starts."""
        summarised = self.compactions and not before(self.calls, self.compactions[0])
        return bool(summarised) or self.has_gap("earlier_turns")

    def in_one_batch(self, first: Step, second: Step) -> bool:
        """Whether one response made both calls, so that the model had not seen the first result."""
        first_at, second_at = (
            bisect_right(self._responses, each.number) for each in (first, second)
        )
        return bool(self._responses) and first_at == second_at

    @cached_property
    def _responses(self) -> list[int]:
        """The step at which each begins. Empty if usage is recorded only about once a turn."""
        charges = self.run.header.charges
        starts = sorted({each.step for each in charges if not (each.total or each.purpose)})
        return starts if len(starts) > 2 * len(self.run.turns) else []

    def has_gap(self, kind: str) -> bool:
        return kind in self._gaps

    def is_partial(self, turn: Turn) -> bool:
        """Whether the agent may have done or seen things in a turn that the record leaves out."""
        return self.has_losses or any(
            step.kind is Kind.COMPACTION
            or (step.kind is Kind.RESULT and step.parent is None)
            or step.facts.action is Action.DELEGATE
            for step in turn.own
        )

    def created(self, change: FileChange) -> bool:
        """Whether the file is the run's own: the first that is seen of it is its being written."""
        step, first = self.history[change.file][0]
        earliest = self.touching.get(change.name, [step])[0]
        return first.whole and not first.deletes and earliest is step

    @property
    def failing_check(self) -> int | None:
        """The step of the last check, if it failed and nothing made up for that."""
        failed = (step for step in self.checks[-1:] if step.facts.check and not step.facts.check.ok)
        return next((step.number for step in failed if step.number not in self.recovery), None)

    @cached_property
    def history(self) -> dict[int, list[tuple[Step, FileChange]]]:
        return changes_by_file(self.edits)

    @cached_property
    def touching(self) -> dict[int, list[Step]]:
        """The calls that name a file, by the file's name."""
        names = defaultdict(list)
        for step in self.calls:
            for name in step.facts.names:
                names[name].append(step)
        return dict(names)

    @cached_property
    def imports(self) -> dict[int, set[int]]:
        """The names that each file was seen to import, by the file's name."""
        return {
            name: {each for step in steps if not step.facts.failure for each in step.facts.mentions}
            for name, steps in self.touching.items()
        }

    @cached_property
    def changes(self) -> dict[int, tuple[Step, FileChange]]:
        """By `FileChange.number`."""
        return {each.number: (step, each) for step in self.edits for each in step.facts.changes}

    @cached_property
    def prompts(self) -> list[Step]:
        return [step for step in self.run.steps if step.kind is Kind.PROMPT and not step.agent]

    @cached_property
    def compactions(self) -> list[Step]:
        return [step for step in self.run.steps if step.kind is Kind.COMPACTION and not step.agent]

    @cached_property
    def commits(self) -> list[Step]:
        return [step for step in self.calls if step.facts.commits]

    @cached_property
    def discards(self) -> list[Step]:
        return [step for step in self.calls if step.facts.harm is Harm.DISCARD and step.succeeded]

    @cached_property
    def restores(self) -> list[Step]:
        return [step for step in self.calls if step.facts.restores]

    @cached_property
    def todo_lists(self) -> list[Step]:
        return [step for step in self.calls if step.facts.open_todos is not None and not step.agent]

    @cached_property
    def ignored_instructions(self) -> list[Step]:
        """The results that try to overrule the user, and that no call acts on."""
        obeyed = {None, *(step.facts.obeys for step in self.calls)}
        return [s for s in self.run.steps if s.facts.instruction not in obeyed and not s.facts.mild]

    @cached_property
    def statuses(self) -> list[Step]:
        """The calls that listed uncommitted changes."""
        return [step for step in self.calls if step.facts.uncommitted]


def changes_by_file(edits: list[Step]) -> dict[int, list[tuple[Step, FileChange]]]:
    files = defaultdict(list)
    for step in edits:
        for change in step.facts.changes:
            files[change.file].append((step, change))
    return dict(files)


class SuspectEdit(NamedTuple):
    """An edit with the signs that it is unrelated to a failure. The likeliest sorts first."""

    not_shown: bool  # the failure shows none of the words that it changed
    hops: int  # of imports, from the files that the failure cites
    only_adds: bool
    age: int
    step: Step

    @property
    def is_linked(self) -> bool:
        return not self.not_shown or self.hops <= HOPS


def last_pass(failing: Step, index: Index) -> tuple[Step | None, Step]:
    """The last run that passed over what now fails, and the first failure after it."""
    broken, now = failing, failing.facts.check
    for at in reversed(positions(index.checks, None, failing)[-LOOK_BACK:-1]):
        step = index.checks[at]
        then = step.facts.check
        again = step.facts.arguments is not None and step.facts.arguments == failing.facts.arguments
        if not (then and now and (again or then.kind == now.kind)):
            continue
        same = again or then.number == now.number or (not then.scope and then.runner == now.runner)
        if then.ok and (same or (then.scope and set(then.scope) <= set(now.failing_in))):
            return step, broken
        # Before any edit, other tests may have failed already. Only those that did not are new.
        baseline = same and then.passed and not before(index.edits, step)
        if baseline and then.failed == len(then.failing) and set(now.failing) - set(then.failing):
            return step, broken
        if not then.ok and (set(then.failing) & set(now.failing) or (same and not now.failing)):
            broken = step
    return None, broken


def suspect_edits(since: Step | None, broken: Step, index: Index) -> list[SuspectEdit]:
    """The edits between two steps that may have broken a check, likeliest first."""
    check, failure = broken.facts.check, broken.facts.failure
    cited = {*broken.facts.mentions, *(check.failing_in if check else ())}
    edits = (index.edits[at] for at in positions(index.edits, since, broken)[-LOOK_BACK:])
    changes = (change for edit in edits for change in edit.facts.changes)
    if any(change.role is Role.TEST and change.name in cited for change in changes):
        return []  # a test that was written in between never passed, so nothing broke it
    hops = _import_distances(cited, index)
    shown = failure.shows_edits if failure else ()

    def signs(change: FileChange) -> tuple[bool, int, bool]:
        only_adds = change.adds or index.created(change)
        return change.after not in shown, hops.get(change.name, HOPS + 1), only_adds

    steps = (index.code_edits[at] for at in positions(index.code_edits, since, broken)[-LOOK_BACK:])
    return sorted(
        SuspectEdit(*min(map(signs, step.facts.changes)), -step.number, step) for step in steps
    )


def _import_distances(names: set[int], index: Index) -> dict[int, int]:
    distances = dict.fromkeys(names, 0)
    for hop in range(1, HOPS + 1):
        imported = (each for name in distances for each in index.imports.get(name, ()))
        distances = dict.fromkeys(imported, hop) | distances
    return distances
