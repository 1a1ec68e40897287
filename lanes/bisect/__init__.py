"""Finds the edit from which a command fails through to the end, and adds the result to the run.

A binary search would be wrong here. An agent breaks and mends things as it goes, so it could land
on a typo that was fixed a step later. Only trying every state from the end backwards shows that
the failure lasts.
"""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from ...core import words
from ...core.errors import RundebugError
from ...core.model import Citation, Experiment, Item, Keep, Redacted, Run
from ...core.redact.spans import cut
from ...core.render.terminal.layout import BLANK, Line, Screen, aside, field, heading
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

_OUTPUT_LINES = 12
_LINE_LENGTH = 200


class Outcome(StrEnum):
    CONFIRMED = "confirmed"
    UNCONFIRMED = "unconfirmed"
    PASSES = "passes"
    NEVER_PASSES = "never_passes"
    INCONCLUSIVE = "inconclusive"


class Trial(Struct, frozen=True):
    """One run of the command."""

    through: int  # the step of the last edit, or 0 before any
    without: tuple[int, ...]  # the edit left out, then those that do not apply without it
    exit_code: int | None  # None if it ran out of time

    @property
    def passed(self) -> bool:
        return self.exit_code == 0


class SearchResult(Struct, frozen=True):
    outcome: Outcome
    statement: str
    first_bad: int | None = None
    cause: int | None = None  # the one edit without which the command passes
    cleared: tuple[int, ...] = ()


Attempt = Callable[[int, int | None], Trial]  # the edits through one step, perhaps without another


def search(steps: Sequence[int], attempt: Attempt) -> SearchResult:
    """`steps` are the edits' numbers, in order. `attempt` must remember its results."""
    end, start = attempt(steps[-1], None), attempt(0, None)
    if end.passed:
        return SearchResult(
            Outcome.PASSES, "The command passes after all the edits: no failure to trace."
        )
    if end.exit_code is None and start.exit_code is None:
        return SearchResult(
            Outcome.INCONCLUSIVE, "The command runs out of time with and without the edits."
        )
    for before, step in reversed(list(zip([0, *steps], steps, strict=False))):
        if attempt(before, None).passed:
            return _confirm(step, steps, attempt)
    return SearchResult(
        Outcome.NEVER_PASSES, "The command fails before the first edit and after each."
    )


def _confirm(first_bad: int, steps: Sequence[int], attempt: Attempt) -> SearchResult:
    said = f"The command fails from the edit at step {first_bad} on"
    trial = attempt(steps[-1], first_bad)
    if trial.passed:
        others = tuple(step for step in steps if step not in trial.without)
        if len(trial.without) == 1:
            said += ", and passes with all the edits but that one."
            return SearchResult(Outcome.CONFIRMED, said, first_bad, first_bad, others)
        built = words.steps(trial.without[1:])
        said += f". It passes without that edit and what builds on it ({built})."
        return SearchResult(Outcome.UNCONFIRMED, said, first_bad, cleared=others)
    # That fault may have been mended later, while a second one came in behind it.
    for later in (step for step in steps if step > first_bad):
        trial = attempt(steps[-1], later)
        if trial.passed and len(trial.without) == 1:
            said += f", but that was mended. It passes with all the edits but step {later}."
            others = tuple(step for step in steps if step != later)
            return SearchResult(Outcome.UNCONFIRMED, said, first_bad, later, others)
    said += ", but also fails without it: a later edit repeats the fault or adds another."
    return SearchResult(Outcome.UNCONFIRMED, said, first_bad)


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
    found = _unless_inconclusive(search(steps, trials.attempt) if steps else None, reasons)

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
    said = (
        f"The result is inconclusive: {'; '.join(reasons) or 'no edit of the project is recorded'}."
    )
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


def render_bisection(run: Run, result: Bisection, program: str) -> Screen:
    title = (f"{result.outcome.replace('_', ' ').upper()}  ", "bold")
    counts = words.plural(len(result.edits), "edit"), words.plural(len(result.trials), "trial")
    lines = [
        Line(result.statement, lead=(title,), height=None),
        aside(words.joined(f"run {run.id}", *counts, words.one_line(result.command, 200))),
    ]
    if cited := dict.fromkeys(filter(None, (result.first_bad, result.cause))):
        lines.append(BLANK)
    for citation in cited:
        step = run.steps[citation.step - 1]
        lead = ((f"   step {step.number}  ", "cyan"), (f"{words.label(step)}  ", ""))
        where = words.place(citation.part, citation.line, citation.pointer)
        lines.append(Line(words.summary(step), lead=lead, tail=((where, "dim"),)))
    if result.output and not result.trials[0].passed:
        lines += [BLANK, heading("With all the edits")]
        lines += [Line(line, "yellow", (("   ", ""),)) for line in result.output.split("\n")]
    lines.append(BLANK)
    if result.outside:
        lines.append(
            aside(f"Refused, as edits outside the project: {words.steps(result.outside)}.")
        )
    if result.outcome is Outcome.NEVER_PASSES:
        lines.append(aside("If it passes outside the sandbox, it may need a folder: see --allow."))
    lines.append(field("Next", f"{program} explain {run.id}", 7))
    return Screen(lines, max_width=110)


def trial_line(trial: Trial) -> str:
    """`through step 12: fails (exit 1)`."""
    edits = f"through step {trial.through}" if trial.through else "before any edit"
    if trial.without:
        edits = f"without {words.steps(trial.without)}"
    if trial.exit_code is None:
        return f"{edits}: out of time"
    return f"{edits}: " + ("passes" if trial.passed else f"fails (exit {trial.exit_code})")
