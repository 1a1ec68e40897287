"""The kinds of export, the part of a run that one holds, and the private files that they go to."""

import os
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from msgspec import json
from msgspec.structs import replace

from ..diagnose.verdict import part_of, within
from ..errors import RundebugError
from ..filesystem import expanded, write_private
from ..model import Scope, Step
from .report import Report


class ExportKind(NamedTuple):
    file_name: str  # in a folder; its suffixes also tell the kind of any other name
    module: str  # imported on first use
    function: str = "render"  # takes a report, and returns the text
    reads_back: bool = False  # so it holds every step, whatever its scope


KINDS = {
    "md": ExportKind("report.md", ".exports.markdown"),
    "html": ExportKind("report.html", ".html"),
    "otlp": ExportKind("trace.otlp.json", ".exports.otlp", reads_back=True),
    "json": ExportKind("diagnosis.json", ".exports.v1", "render_diagnosis"),
    "v1": ExportKind("trace.jsonl", ".exports.v1", reads_back=True),
    "py": ExportKind("replay.py", ".exports.replay", reads_back=True),
    "mermaid": ExportKind("diagram.mmd", ".exports.mermaid"),
}
IN_A_FOLDER = ("md", "py")
_FIELDS_WITHOUT_TEXT = "number kind place facts time agent parent stop call_id outcome mid_turn"


def render(kind: str, report: Report) -> str:
    _, module, function, reads_back = KINDS[kind]
    if not reads_back and (scope := report.run.header.scope):
        steps = tuple(step for step in report.run.steps if step.number in report.shown)
        report = replace(report, run=replace(part_of(scope, report.run), steps=steps))
    text: str = getattr(import_module(module, __package__), function)(report)
    return text


def of_turns(report: Report, turns: range) -> Report:
    """With the text of these turns, and of the steps that their diagnosis cites."""
    first, last = (report.turn(number).number for number in (turns[0], turns[-1]))
    part = _limited(report, Scope("turn", first, last))
    return _with_text_of(part.shown, part)


def of_steps(report: Report, first: int | None, last: int | None) -> Report:
    """With the text of these steps alone."""
    entries = report.between(first, last)
    if len(entries) == len(report.run.steps):
        return report
    part = _limited(report, Scope("step", entries[0].step.number, entries[-1].step.number))
    return _with_text_of(part.in_scope, part)


def _limited(report: Report, scope: Scope) -> Report:
    run = replace(report.run, header=replace(report.run.header, scope=scope))
    return Report(run, within(scope, run, report.diagnosis))


def _with_text_of(numbers: set[int], report: Report) -> Report:
    """The other steps keep their facts, so that the export reads back with the same diagnosis."""
    from ..redact.spans import markers_by_kind  # slow to load

    run = report.run
    steps = tuple(step if step.number in numbers else _without_text(step) for step in run.steps)
    run = replace(
        run,
        header=replace(run.header, redactions=markers_by_kind(json.encode(steps).decode())),
        steps=steps,
        experiments=tuple(each for each in run.experiments if each.first_bad in report.in_scope),
    )
    return replace(report, run=run)


def _without_text(step: Step) -> Step:
    return Step(**{name: getattr(step, name) for name in _FIELDS_WITHOUT_TEXT.split()})


def targets(out: str, kind: str | None) -> dict[str, Path]:
    """The file for each kind that `out` asks for."""
    if kind is not None and kind not in KINDS:
        raise RundebugError(f"no such kind of export; the kinds are {', '.join(KINDS)}")
    path = expanded(out)
    if out.endswith(("/", os.sep)) or os.path.isdir(path):  # noqa: PTH112 (Path's can raise)
        return {each: path / KINDS[each].file_name for each in ([kind] if kind else IN_A_FOLDER)}
    return {kind or _kind_of(path): path}


def write(
    paths: dict[str, Path], report: Report, first: int | None, last: int | None
) -> list[Path]:
    """Write each kind to its file, as `targets` gave them. Only a replay takes a range of steps."""
    for kind, path in paths.items():
        write_private(path, render(kind, of_steps(report, first, last) if kind == "py" else report))
    return list(paths.values())


def _kind_of(path: Path) -> str:
    suffixes = {kind: "".join(Path(each.file_name).suffixes) for kind, each in KINDS.items()}
    for kind, suffix in suffixes.items():
        if path.name.lower().endswith(suffix):
            return kind
    known = ", ".join(suffixes.values())
    raise RundebugError(f"{path}: give --as, or end the name in one of {known} or /")
