"""What several rules need to know of a run, each part worked out once and in linear time."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import cached_property
from operator import attrgetter

from ..model import Action, FileChange, Kind, Role, Run, Step, Tag
from .recovery import recoveries
from .turns import Turn, turns_of

_NUMBER = attrgetter("number")
_LOSSES = frozenset(
    {"content", "previews", "tool_spans", "skipped_lines", "dropped_events", "partial", "excerpt"}
)


def between(steps: list[Step], first: Step | None, last: Step | None = None) -> range:
    """The positions in `steps` of those after `first` and up to `last`."""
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


class Index:
    """Every list is in the order of the run, and holds the steps of all its agents."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.turns = turns_of(run)
        self.last = self.turns[-1]
        self.calls = [step for step in run.steps if step.kind is Kind.CALL]
        self.checks = [step for step in run.steps if step.facts.check]
        self.edits = [step for step in run.steps if step.facts.changes]
        self.failures = [step for step in run.steps if step.facts.failure]
        self.recovery = recoveries(run.steps)
        self.unrecovered = [step for step in self.failures if step.number not in self.recovery]

    def turn(self, step: Step) -> Turn:
        """The main agent's turn during which a step happened."""
        at = bisect_right(self.turns, step.number, key=lambda turn: turn.steps[0].number)
        return self.turns[max(0, at - 1)]

    def has_gap(self, kind: str) -> bool:
        return any(gap.kind == kind for gap in self.run.header.gaps)

    def first_asked(self, saying: Tag) -> Step | None:
        return next((turn.prompt for turn in self.turns if turn.asked(saying)), None)

    @cached_property
    def is_partial(self) -> bool:
        """Whether the agent may have done or seen things that the record leaves out."""
        steps = self.run.steps
        return (
            any(map(self.has_gap, _LOSSES))
            or any(step.kind is Kind.COMPACTION for step in steps)
            or any(step.kind is Kind.RESULT and step.parent is None for step in steps)
            or any(step.facts.action is Action.DELEGATE for step in steps)
        )

    @cached_property
    def standing(self) -> list[Step]:
        """The main agent's calls that failed in the last turn and were not made up for."""
        first = self.last.steps[0]
        return [
            step
            for step in self.unrecovered
            if step.outcome and step.agent == first.agent and step.number >= first.number
        ]

    @cached_property
    def runs(self) -> list[Step]:
        """The calls that execute something, and so can check or change what no edit shows."""
        executing = (Action.RUN, Action.CHECK, Action.DELEGATE, Action.OTHER)
        calls = (step for step in self.calls if step.facts.action in executing)
        return [step for step in calls if step.facts.programs or not step.facts.shell]

    @cached_property
    def code_edits(self) -> list[Step]:
        """The edits to the product itself: not to tests, prose or scratch files."""
        return [
            step
            for step in self.edits
            if any(change.role is Role.CODE and not change.deletes for change in step.facts.changes)
        ]

    @cached_property
    def history(self) -> dict[int, list[tuple[Step, FileChange]]]:
        """The changes to each file."""
        files = defaultdict(list)
        for step in self.edits:
            for change in step.facts.changes:
                files[change.file].append((step, change))
        return dict(files)

    @cached_property
    def touching(self) -> dict[int, list[Step]]:
        """The calls that name a file, by the file's name."""
        names = defaultdict(list)
        for step in self.calls:
            for name in step.facts.names:
                names[name].append(step)
        return dict(names)

    def created(self, change: FileChange) -> bool:
        """Whether the file is the run's own: the first that is seen of it is its being written."""
        step, first = self.history[change.file][0]
        earliest = self.touching.get(change.name, [step])[0]
        return first.whole and not first.deletes and earliest is step
