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
from ..model import Scope, Step, request_of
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
_FIELDS_WITHOUT_TEXT = (
    "number kind place facts time agent parent stop call_id outcome mid_turn dismissed"
    " dismissed_risks"
)


def render(kind: str, report: Report) -> str:
    _, module, function, reads_back = KINDS[kind]
    if not reads_back and (scope := report.run.header.scope):
        steps = tuple(step for step in report.run.steps if step.number in report.shown)
        report = replace(report, run=replace(part_of(scope, report.run), steps=steps))
    text: str = getattr(import_module(module, __package__), function)(report)
    return text


def of_turns(report: Report, turns: range) -> Report:
    first, last = (report.turn(number).number for number in (turns[0], turns[-1]))
    request = request_of(report.turns[first], report.run.turns)
    return _limited(report, Scope("turn", first, last), request.number if request else None)


def of_steps(report: Report, first: int | None, last: int | None) -> Report:
    numbers = [entry.step.number for entry in report.between(first, last)]
    is_whole = len(numbers) == len(report.run.steps)
    return report if is_whole else _limited(report, Scope("step", numbers[0], numbers[-1]))


def _limited(whole: Report, scope: Scope, request: int | None = None) -> Report:
    """The other steps keep only their facts, by which the export reads back as the same run."""
    from ..redact.spans import markers_by_kind  # slow to load

    run = replace(whole.run, header=replace(whole.run.header, scope=scope))
    part = Report(run, within(scope, run, whole.diagnosis), request=request)
    steps = tuple(s if s.number in part.with_text else _without_text(s) for s in run.steps)
    header = replace(run.header, redactions=markers_by_kind(json.encode(steps).decode()))
    tried = tuple(each for each in run.experiments if each.first_bad in part.in_scope)
    return replace(part, run=replace(run, header=header, steps=steps, experiments=tried))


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
