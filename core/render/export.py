"""The kinds of export, and the private files that they go to."""

import os
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from ..diagnose import diagnose
from ..errors import RundebugError
from ..filesystem import expanded, write_private
from ..model import Run
from ..relative_paths import without_folder


class ExportKind(NamedTuple):
    file_name: str  # in a folder; its suffixes also tell the kind of any other name
    module: str  # imported on first use
    function: str = "render"  # takes a run and its diagnosis, and returns the text


KINDS = {
    "md": ExportKind("report.md", ".exports.markdown"),
    "html": ExportKind("report.html", ".html"),
    "otlp": ExportKind("trace.otlp.json", ".exports.otlp"),
    "json": ExportKind("diagnosis.json", ".exports.v1", "render_diagnosis"),
    "v1": ExportKind("trace.jsonl", ".exports.v1"),
    "py": ExportKind("replay.py", ".exports.replay"),
    "mermaid": ExportKind("diagram.mmd", ".exports.mermaid"),
}
IN_A_FOLDER = ("md", "py")


class Scope(NamedTuple):
    """How much of a run to export."""

    first: int | None = None  # only a replay can be of a range of steps
    last: int | None = None
    turns: range | None = None


WHOLE = Scope()


def render(kind: str, run: Run, scope: Scope = WHOLE) -> str:
    steps = (scope.first or 1, scope.last) if kind == "py" else ()
    _, module, function = KINDS[kind]
    run = without_folder(run)
    diagnosis = diagnose(run)
    if scope.turns:
        from .selected_turns import selected

        run, diagnosis = selected(run, diagnosis, scope.turns)
        function = "render_bug_report" if kind == "md" else function
    text: str = getattr(import_module(module, __package__), function)(run, diagnosis, *steps)
    return text


def targets(out: str, kind: str | None) -> dict[str, Path]:
    """The file for each kind that `out` asks for."""
    if kind is not None and kind not in KINDS:
        raise RundebugError(f"no such kind of export; the kinds are {', '.join(KINDS)}")
    path = expanded(out)
    if out.endswith(("/", os.sep)) or os.path.isdir(path):  # noqa: PTH112 (Path's can raise)
        return {each: path / KINDS[each].file_name for each in ([kind] if kind else IN_A_FOLDER)}
    return {kind or _kind_of(path): path}


def write(paths: dict[str, Path], run: Run, scope: Scope = WHOLE) -> list[Path]:
    """Write each kind of export to its file, as `targets` gave them."""
    for kind, path in paths.items():
        write_private(path, render(kind, run, scope))
    return list(paths.values())


def _kind_of(path: Path) -> str:
    suffixes = {kind: "".join(Path(each.file_name).suffixes) for kind, each in KINDS.items()}
    for kind, suffix in suffixes.items():
        if path.name.lower().endswith(suffix):
            return kind
    known = ", ".join(suffixes.values())
    raise RundebugError(f"{path}: give --as, or end the name in one of {known} or /")
