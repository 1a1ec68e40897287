"""Finds the edit from which a command fails through to the end, and adds that to the run."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from ...core import words
from ...core.errors import RundebugError
from ...core.model import Citation, Experiment, Item, Keep, Redacted, Run
from ...core.redact.spans import cut
from ...workbench import Workbench
from . import sandbox
from .changes import (
    CallText,
    StepEdits,
    calls_in_run,
    calls_in_trace,
    changes_in,
    find_root,
    in_project,
    parsed,
)
from .copies import apply, copy_of
from .search import Outcome, SearchResult, Trial, find_first_bad

_OUTPUT_LINES = 12
_LINE_LENGTH = 200


class Bisection(Struct, frozen=True):
    """What `bisect --json` prints."""

    run_id: str
    command: Redacted
    outcome: Outcome
    statement: str
    first_bad: Citation | None  # the edit from which the command fails through to the end
    confirmed: bool  # it passes with all the edits but that one
    cause: Citation | None  # the edit without which it passes: `first_bad`, or a later one
    reasons: tuple[str, ...]  # why it is inconclusive
    edits: tuple[int, ...]  # the steps that were applied
    outside: tuple[int, ...]  # the steps that were refused, as edits of files elsewhere
    trials: tuple[Trial, ...]
    output: str  # the end of what the command printed with all the edits, redacted


def run_bisection(
    workbench: Workbench,
    run_id: str,
    trace: Iterable[Item] | None,
    box: sandbox.Sandbox,
    root: str | None,
    report: Callable[[Trial], None],
) -> Bisection:
    """Run the experiment and add it to the run. `trace` is the run's file, if that was given."""
    run, redactor = workbench.load(run_id, text=True), workbench.redactor()
    if trace is None and run.header.keep is not Keep.FULL:
        raise RundebugError(
            "bisect needs the edits' text: give the trace file, or import it with --keep full."
        )
    sandbox.check(box)
    for step in run.steps:
        redactor.learn(step.line, step.excerpt, *step.quotes.values())  # markers in use
    calls = calls_in_run(run) if trace is None else calls_in_trace(trace, redactor)
    changes, outside = _changes(run, calls, box.workspace, root)
    usable, reasons = _usable(changes, box.workspace)
    steps = tuple(change.step for change in usable)
    trials = Trials(usable, box, report)
    found = _unless_inconclusive(find_first_bad(steps, trials.attempt) if steps else None, reasons)

    command = redactor.raw_text(shlex.join(box.command))
    blamed = found.cause or found.first_bad
    statement = redactor.text(found.statement)
    kept = redactor.text("COMMAND") if run.header.keep is Keep.METADATA else command
    experiment = Experiment(kept, statement, blamed, bool(found.cause), found.cleared)
    workbench.store.add_to(run, experiment)
    return Bisection(
        run_id=run.id,
        command=command,
        outcome=found.outcome,
        statement=statement,
        first_bad=_cite(run, found.first_bad),
        confirmed=found.outcome is Outcome.CONFIRMED,
        cause=_cite(run, found.cause),
        reasons=tuple(reasons),
        edits=steps,
        outside=outside,
        trials=tuple(trials.made.values()),
        output=_last_lines(redactor.raw_text(trials.output)),
    )


def _changes(
    run: Run, calls: Mapping[int, CallText], workspace: Path, root: str | None
) -> tuple[list[StepEdits], tuple[int, ...]]:
    """The changes within the project, and the steps of the others."""
    named = (path for call in calls.values() for path in call.intent.paths)
    folder = parsed(root) if root else find_root(named, workspace)
    mapped = {change.step: in_project(change, folder) for change in changes_in(run, calls)}
    outside = tuple(step for step, change in mapped.items() if change is None)
    return [change for change in mapped.values() if change], outside


def _usable(changes: Sequence[StepEdits], workspace: Path) -> tuple[list[StepEdits], list[str]]:
    """The changes that can be made again, and what is wrong with the rest."""
    obstacles = {change.step: change.obstacle for change in changes if change.obstacle}
    with copy_of(workspace) as copy:
        missed = apply([change for change in changes if not change.obstacle], copy)
    obstacles |= dict.fromkeys(missed, "does not apply to the workspace")
    steps_by_obstacle: dict[str, list[int]] = {}
    for step, obstacle in sorted(obstacles.items()):
        steps_by_obstacle.setdefault(obstacle, []).append(step)
    reasons = [f"an edit {why} ({words.steps(steps)})" for why, steps in steps_by_obstacle.items()]
    return [change for change in changes if change.step not in obstacles], reasons


def _unless_inconclusive(found: SearchResult | None, reasons: Sequence[str]) -> SearchResult:
    """With an edit missing, the copy is not what the agent had, so nothing is proved."""
    if found and not reasons:
        return found
    why = "; ".join(reasons) or "no edit of the project is recorded"
    said = f"The result is inconclusive: {why}."
    if found and found.first_bad:
        said += f" With the other edits, the command fails from step {found.first_bad} on."
    return SearchResult(Outcome.INCONCLUSIVE, said)


def _last_lines(output: Redacted) -> str:
    lines = output.strip().split("\n")[-_OUTPUT_LINES:]
    return "\n".join(cut(line, _LINE_LENGTH) for line in lines)


def _cite(run: Run, number: int | None) -> Citation | None:
    if number is None:
        return None
    step = run.steps[number - 1]
    return Citation.of(step, step.line)


class Trials:
    """Runs the command once for each set of edits."""

    def __init__(
        self, changes: Sequence[StepEdits], box: sandbox.Sandbox, report: Callable[[Trial], None]
    ) -> None:
        self._changes, self._box, self._report = changes, box, report
        self._results: dict[tuple[int, ...], sandbox.CommandResult] = {}
        self.made: dict[tuple[int, int | None], Trial] = {}

    def attempt(self, through: int, without: int | None) -> Trial:
        if (through, without) not in self.made:
            self.made[through, without] = trial = self._make(through, without)
            self._report(trial)
        return self.made[through, without]

    @property
    def output(self) -> str:
        """What the command printed with all the edits. It is raw."""
        result = self._results.get(tuple(change.step for change in self._changes))
        return result.output if result else ""

    def _make(self, through: int, without: int | None) -> Trial:
        selected = [each for each in self._changes if each.step <= through and each.step != without]
        with copy_of(self._box.workspace) as copy:
            missed = apply(selected, copy)
            made = tuple(change.step for change in selected if change.step not in missed)
            if made not in self._results:
                self._results[made] = sandbox.run(self._box, copy)
        return Trial(through, (without, *missed) if without else (), self._results[made].exit_code)
