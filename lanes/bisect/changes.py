"""The file edits that a run recorded, with their paths made relative to the project."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

from msgspec import Struct
from msgspec.structs import replace

from ...adapters.tools import describe
from ...core.errors import RundebugError
from ...core.ingest import learn, split_runs
from ...core.ingest.joining import Joiner
from ...core.model import (
    Action,
    Edit,
    Event,
    Harm,
    Intent,
    Item,
    Kind,
    Role,
    Run,
    Status,
    Step,
)
from ...core.redact import Redactor
from ...core.redact.spans import markers_in

_HUNK_START = re.compile(r"^@@ -[\d,]+ \+[\d,]+ @@.*\n", re.MULTILINE)
_UNKNOWN_END = (Status.MISSING, Status.UNKNOWN, Status.RUNNING, Status.TIMEOUT)

_LONGEST_PATH = 4096


class CallText(Struct, frozen=True):
    """The text of a call. From a trace file it is raw, so it lives in memory only."""

    intent: Intent
    answer: str


class StepEdits(Struct, frozen=True):
    """What one step did to files."""

    step: int
    paths: tuple[str, ...]
    edits: tuple[Edit, ...] = ()
    moves: tuple[tuple[str, str], ...] = ()  # made after the edits
    reported: tuple[Edit, ...] = ()  # the same edits, as the tool said that it made them
    obstacle: str | None = None  # why it cannot be made again, to follow "an edit"


def calls_in_run(run: Run) -> dict[int, CallText]:
    return {
        step.number: CallText(describe(step.tool or "", body.arguments), body.result or "")
        for step in run.steps
        if (body := step.body) and body.arguments is not None
    }


def calls_in_trace(items: Iterable[Item], redactor: Redactor) -> dict[int, CallText]:
    """The calls of a file's last run, numbered as an import numbers them."""
    calls: dict[int, CallText] = {}
    for run in split_runs(items):
        joiner, steps = Joiner(), []
        for item in run:
            learn(item, redactor)  # the command may print what an edit wrote
            if isinstance(item, Event):
                steps += joiner.add(item)
        if steps := steps + joiner.close():
            calls = {step.number: _call(step.event) for step in steps if step.event.arguments}
    return calls


def changes_in(run: Run, calls: Mapping[int, CallText]) -> Iterator[StepEdits]:
    """In order, without the edits that the harness refused."""
    for step in run.steps:
        if step.kind is not Kind.CALL or step.status in (Status.DENIED, Status.CANCELLED):
            continue
        call = calls.get(step.number)
        if step.facts.shell and _changes_project(step):
            yield StepEdits(step.number, step.changed_paths, obstacle="was made by a shell command")
        elif step.status is Status.ERROR:
            continue
        elif call and call.intent.action is Action.EDIT and call.intent.paths:
            yield _change(step, call)
        elif step.facts.changed and not step.facts.shell:
            yield StepEdits(
                step.number, step.changed_paths, obstacle="was recorded without its text"
            )


def _call(event: Event) -> CallText:
    intent = describe(event.tool or "", event.arguments or {})
    return CallText(intent, event.result.text if event.result else "")


def _changes_project(step: Step) -> bool:
    """Logs and build products do not count. Version control can change files without naming any."""
    facts = step.facts
    undoes = facts.restores or facts.harm in (Harm.DISCARD, Harm.CLEAN, Harm.STASH)
    return undoes or any(change.role is not Role.SCRATCH for change in facts.changes)


def _change(step: Step, call: CallText) -> StepEdits:
    paths, edits = call.intent.paths, call.intent.edits
    if step.status in _UNKNOWN_END:
        return StepEdits(step.number, paths, obstacle="has no recorded outcome")
    moves = tuple(_moves(paths, edits))
    if not (edits or moves):
        return StepEdits(step.number, paths, obstacle="was recorded without its text")
    reported = tuple(_hunks(paths[0], call.answer)) if len(paths) == 1 else ()
    return StepEdits(step.number, paths, edits, moves, reported)


def _moves(paths: Sequence[str], edits: Sequence[Edit]) -> Iterator[tuple[str, str]]:
    """A destination has no edit of its own, and comes right after its source."""
    edited, rest = {edit.path for edit in edits}, list(paths)
    while len(rest) > 1:
        if (path := rest.pop()) not in edited:
            yield rest.pop(), path


def _hunks(path: str, answer: str) -> Iterator[Edit]:
    """The edits in an answer that is a unified diff."""
    if answer.startswith("--- "):
        for hunk in _HUNK_START.split(answer)[1:]:
            lines = hunk.split("\n")
            old, new = (
                "".join(f"{line[1:]}\n" for line in lines if line.startswith((sign, " ")))
                for sign in "-+"
            )
            yield Edit(path, old, new)


def find_root(paths: Iterable[str], workspace: Path) -> PurePosixPath | None:
    """Where the project was during the run: the folder under which most paths fit `workspace`."""
    files: Counter[PurePosixPath] = Counter()  # by root: the paths that the workspace has
    folders: Counter[PurePosixPath] = Counter()  # and those whose folder it has
    for path in {parsed(path) for path in paths if len(path) <= _LONGEST_PATH}:
        if not path.is_absolute() or ".." in path.parts:
            continue
        for root in path.parents:
            here = workspace / path.relative_to(root)
            # Unlike Path's, these tests take a name that no file could have.
            files[root] += os.path.isfile(here)  # noqa: PTH113
            folders[root] += here.parent != workspace and os.path.isdir(here.parent)  # noqa: PTH112

    def fit(root: PurePosixPath) -> tuple[bool, int, int, bool]:
        same_place, same_name = root.parts == workspace.parts, root.name == workspace.name
        return same_place, files[root], folders[root], same_name

    fitting = [root for root in files if any(fit(root))]
    return max(fitting, key=lambda root: (fit(root), -len(root.parts), root), default=None)


def parsed(path: str) -> PurePosixPath:
    """A path that starts at a drive or at ~ is absolute too."""
    if PureWindowsPath(path).drive:
        return PurePosixPath("/", PureWindowsPath(path).as_posix())
    return PurePosixPath("/", path) if path.startswith("~/") else PurePosixPath(path)


def in_project(change: StepEdits, root: PurePosixPath | None) -> StepEdits | None:
    """The change with relative paths, or None if all of it is somewhere else."""
    paths = {path: inner for path in change.paths if (inner := _relative(path, root, change))}
    if change.paths and not paths:
        return None
    if any(path not in paths for move in change.moves for path in move):
        return StepEdits(change.step, (), obstacle="moved a file into or out of the project")

    def relative(edits: Iterable[Edit]) -> tuple[Edit, ...]:
        return tuple(replace(edit, path=paths[edit.path]) for edit in edits if edit.path in paths)

    edits, reported = relative(change.edits), relative(change.reported)
    if _redacted(edits) or any(map(_has_marker, paths.values())):
        return StepEdits(
            change.step, (), obstacle="was redacted, so only the trace file has its text"
        )
    return replace(
        change,
        paths=tuple(paths.values()),
        edits=edits,
        moves=tuple((paths[source], paths[target]) for source, target in change.moves),
        reported=() if _redacted(reported) else reported,
    )


def _relative(path: str, root: PurePosixPath | None, change: StepEdits) -> str | None:
    given = parsed(path)
    if not given.is_absolute():
        return str(given)
    if root is None and not change.obstacle:
        raise RundebugError(
            f"The edit at step {change.step} is refused: its path fits nothing in the workspace. "
            "If it belongs there, name the folder that the run worked in with --root."
        )
    return str(given.relative_to(root)) if root and given.is_relative_to(root) else None


def _redacted(edits: Iterable[Edit]) -> bool:
    return any(_has_marker(text or "") for edit in edits for text in (edit.old, edit.new))


def _has_marker(text: str) -> bool:
    return bool(markers_in(text.encode(errors="replace")))
