"""The kinds of export, and the private files that they go to."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from ..errors import RundebugError
from ..model import Diagnosis, Run
from ..paths import expanded
from ..private import replace_file


class ExportKind(NamedTuple):
    file_name: str  # in a folder; its suffixes also tell the kind of any other name
    module: str  # has `render(run, diagnosis) -> str`


KINDS = {
    "md": ExportKind("report.md", ".exports.markdown"),
    "html": ExportKind("report.html", ".html"),
    "otlp": ExportKind("trace.otlp.json", ".exports.otlp"),
    "json": ExportKind("diagnosis.json", ".exports.diagnosis"),
    "v1": ExportKind("trace.jsonl", ".exports.v1"),
    "py": ExportKind("replay.py", ".replay.script"),
    "mermaid": ExportKind("diagram.mmd", ".exports.mermaid"),
}
IN_A_FOLDER = ("md", "py")


def render(
    kind: str, run: Run, diagnosis: Diagnosis, first: int | None = None, last: int | None = None
) -> str:
    """Only a replay can be of a range of steps."""
    steps = (first or 1, last) if kind == "py" else ()
    text: str = import_module(KINDS[kind].module, __package__).render(run, diagnosis, *steps)
    return text


def targets(out: str, kind: str | None) -> dict[str, Path]:
    """The file for each kind that `out` asks for."""
    if kind is not None and kind not in KINDS:
        raise RundebugError(f"no such kind of export; the kinds are {', '.join(KINDS)}")
    path = expanded(out)
    if out.endswith(("/", os.sep)) or os.path.isdir(path):  # noqa: PTH112 (Path's can raise)
        return {each: path / KINDS[each].file_name for each in ([kind] if kind else IN_A_FOLDER)}
    return {kind or _kind_of(path): path}


def _kind_of(path: Path) -> str:
    suffixes = {kind: "".join(Path(each.file_name).suffixes) for kind, each in KINDS.items()}
    for kind, suffix in suffixes.items():
        if path.name.lower().endswith(suffix):
            return kind
    known = ", ".join(suffixes.values())
    raise RundebugError(f"{path}: give --as, or end the name in one of {known} or /")


def require_writable(path: Path) -> None:
    """Refuse, without creating anything, a place that plainly cannot take the file."""
    with _writing(path):
        if path.exists() and not path.is_file():
            raise RundebugError(f"cannot write {path}: it is not a regular file")
        tempfile.TemporaryFile(dir=next(filter(Path.exists, path.absolute().parents))).close()


def write_private(path: Path, text: str) -> None:
    """Write a file that only its owner can read, whole or not at all."""
    require_writable(path)
    with _writing(path):
        replace_file(path, text.encode())


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RundebugError(f"cannot write {path}: {error.strerror}") from None
