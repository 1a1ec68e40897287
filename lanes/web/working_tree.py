"""The working tree's files and changes, redacted, with the turn behind each range of lines."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

from ...core.history.audit import Audit, FileTotals
from ...core.history.blame import Writer
from ...core.history.blame.differences import added_lines, kept_lines
from ...core.model import Risk
from ...core.normalize import private_key
from ...core.redact import Redactor
from ...core.relative_paths import with_relative_paths
from ...core.render.terminal.blame import share_of
from ...workbench import Workbench
from ..git.audit import Changes, Difference, base_of
from ..git.blame import Blamer, open_blamer
from ..git.checkout import Checkout, UnreadableError

Risks = list[tuple[str, Risk]]  # each with its run's id

_CONTEXT = 3  # unchanged lines on each side of a change
_MOST_CHANGED = 3_000  # lines on the page of a whole audit
_MOST_ENV_FILES = 20
# In a `.env`, one word of letters and digits may be a secret whatever its name.
_ENV_VALUE = re.compile(
    r"""(?m)^[\w ]{1,99}=[ "']{0,2}(?=\S{0,200}\d)(?=\S{0,200}[A-Za-z])"""
    r"""([^\s"':]{8,200})(?![^\s"'])"""
)


class Line(NamedTuple):
    role: str  # "added", "removed", "kept", "gap", or "line" outside a diff
    number: int = 0  # in the working tree, from 1
    text: str = ""


@dataclass
class Range:
    """Lines with the same turn and risks, and the lines of a diff around them."""

    lines: list[Line] = field(default_factory=list)
    writers: list[Writer | None] = field(default_factory=list)
    risks: Risks = field(default_factory=list)

    @property
    def writer(self) -> Writer | None:
        """The last edit, since only a check after that covers them all."""
        known = filter(None, self.writers)
        return max(known, key=lambda each: each.step.number, default=None)


class Listed(NamedTuple):
    path: str
    address: str  # empty if it has no text to show
    sessions: int


class Blame(NamedTuple):
    path: str
    address: str
    share: str  # of the lines that stored sessions wrote, in words
    ranges: list[Range]
    story: list[Writer]  # of the line that was asked about
    gaps: list[str]


class WorkingTree:
    def __init__(self, workbench: Workbench, folder: Path) -> None:
        self._workbench, self._folder = workbench, folder
        self.checkout = Checkout(folder, workbench.store.project_keys())

    def paths(self) -> set[str]:
        """All that may be served: what git tracks, and new files that it does not ignore."""
        repository = self.checkout.repository
        return {*repository.index(), *repository.untracked()} if repository else set()

    def version(self, base: str) -> Hashable:
        """Equal as long as the changes are. It reads no file, so it is far quicker than they."""
        root = self.checkout.root
        stamps = frozenset((path, stamp(root / path)) for path in self.paths())
        repository = self.checkout.repository
        return base_of(self.checkout, base or None), repository and repository.head, stamps

    def listed(self, part: str, sessions: Mapping[str, int], skip: int) -> Iterator[Listed]:
        """The files with `part` in their path. The most often changed come first."""
        redactor = self._workbench.redactor()
        paths = [path for path in self.paths() if part.casefold() in path.casefold()]
        paths.sort(key=lambda path: (-sessions.get(path, 0), path))
        root = self.checkout.root
        # `Path.is_file` raises in a folder that may not be read.
        present = (path for path in paths if os.path.isfile(root / path))  # noqa: PTH113
        for path in islice(present, skip, None):
            shown, address = redactor.raw_text(path), ""
            with suppress(UnreadableError):
                self.checkout.working_lines(path)
                address = _address(path, shown)
            yield Listed(shown, address, sessions.get(path, 0))

    def blame(self, address: str, line: int) -> Blame:
        path = next((each for each in self.paths() if address in (each, _key(each))), None)
        if path is None:
            raise UnreadableError("Only files that git tracks, or lists as new, are shown.")
        try:
            file = self.checkout.working(path)
        except UnreadableError as error:  # it names the file
            raise UnreadableError(self._workbench.redactor().raw_text(str(error))) from None
        redactor = self._redactor([(path, file.lines)])
        lines = (Line("line", n, text) for n, text in enumerate(redactor.lines(file.lines), 1))
        with self._blamer() as blamer:
            blamed = blamer.lines(file, range(len(file.lines)))
            story = blamer.story(file, line - 1) if 0 < line <= len(file.lines) else []
            gaps = [redactor.raw_text(gap) for gap in (file.gap, blamer.unsearched()) if gap]
        writers = blamed.writers
        risks = {n: [(w.run.id, risk) for risk in w.risks] for n, w in writers.items() if w}
        ranges = _ranges(lines, writers, risks)
        shown = redactor.raw_text(path)
        return Blame(shown, _address(path, shown), share_of(blamed), ranges, story, list(gaps))

    def diffs(
        self, changes: Changes, audit: Audit, only: str
    ) -> list[tuple[FileTotals, str, list[Range] | None]]:
        """Each with its address, those with a risk first. What does not fit has no ranges."""
        risky = {path for each in audit.risks for path in each.lines}
        files = [p for p in zip(audit.files, changes.files, strict=True) if only in ("", p[0].path)]
        files.sort(key=lambda pair: (pair[0].path not in risky, -pair[0].attributed_lines))
        fitting, room = [], _MOST_CHANGED
        for totals, each in files:
            size = len(each.before) + len(each.file.lines)
            size -= 2 * len(kept_lines(each.before, each.file.lines))
            if only or size <= room:
                fitting.append((totals.path, each))
                room -= size
        redactor = self._redactor(
            (each.file.path, lines)
            for _, each in fitting
            for lines in (each.before, each.file.lines)
        )
        with self._blamer() as blamer:
            drawn = {
                each.file.path: _diff(each, shown, blamer, redactor, audit)
                for shown, each in fitting
            }
        return [
            (totals, _address(each.file.path, totals.path), drawn.get(each.file.path))
            for totals, each in files
        ]

    def _blamer(self) -> AbstractContextManager[Blamer]:
        workbench = self._workbench
        return open_blamer(
            workbench, self.checkout, lambda run_id: with_relative_paths(workbench.load(run_id))
        )

    def _redactor(self, files: Iterable[tuple[str, Sequence[str]]]) -> Redactor:
        """It has read these files and each `.env`, whose values may stand unlabelled elsewhere."""
        redactor, texts = self._workbench.redactor(), list(files)
        root = self.checkout.root
        # Git ignores most of them, so the folders above each file are looked in too.
        folders = sorted({root / folder for path, _ in texts for folder in PurePath(path).parents})
        near = (p.relative_to(root).as_posix() for each in folders for p in each.glob("*.env*"))
        listed = sorted(path for path in self.paths() if ".env" in PurePath(path).name)
        for path in sorted({*islice(near, _MOST_ENV_FILES), *listed[:_MOST_ENV_FILES]}):
            with suppress(UnreadableError):
                texts.append((path, self.checkout.working_lines(path)))
        for path, lines in texts:
            redactor.learn_call(None, {"path": path})
            redactor.learn_result(None, text := "\n".join(lines))
            for value in _ENV_VALUE.findall(text) if ".env" in PurePath(path).name else ():
                redactor.hide(value, "secret")
        return redactor


def stamp(path: Path) -> tuple[int, int] | None:
    """It changes when the file does. An empty file counts as none, as SQLite's idle journal."""
    with suppress(OSError):
        if (status := path.lstat()).st_size:
            return status.st_mtime_ns, status.st_size
    return None


def _address(path: str, shown: str) -> str:
    """What a link calls a file. A name that is partly hidden would find nothing."""
    return path if path == shown else _key(path)


def _key(path: str) -> str:
    return f"/{private_key(path)}"  # no path from git begins so


def _diff(
    difference: Difference, shown_path: str, blamer: Blamer, redactor: Redactor, audit: Audit
) -> list[Range]:
    before, file, _ = difference
    old, new = redactor.lines(before), redactor.lines(file.lines)
    lines, was, now = list[Line](), 0, 0
    for at, old_at in (*kept_lines(before, file.lines).items(), (len(new), len(old))):
        lines += (Line("removed", 0, text) for text in old[was:old_at])
        lines += (Line("added", n, text) for n, text in enumerate(new[now:at], now + 1))
        lines += (Line("kept", at + 1, text) for text in new[at : at + 1])
        was, now = old_at + 1, at + 1
    writers = blamer.lines(file, added_lines(before, file.lines)).writers
    risks = defaultdict(list)
    for session, risk, places in audit.risks:
        for number in places.get(shown_path, ()):
            risks[number].append((session.run.id, risk))
    return _ranges(_near_changes(lines), writers, risks)


def _near_changes(lines: list[Line]) -> Iterator[Line]:
    changed = (at for at, line in enumerate(lines) if line.role != "kept")
    near = sorted({at + step for at in changed for step in range(-_CONTEXT, _CONTEXT + 1)})
    shown = [at for at in near if 0 <= at < len(lines)]
    for before, at in zip([None, *shown], shown, strict=False):
        yield from [Line("gap")] if before not in (None, at - 1) else ()
        yield lines[at]


def _ranges(
    lines: Iterable[Line], writers: Mapping[int, Writer | None], risks: Mapping[int, Risks]
) -> list[Range]:
    """A blank line, or one that the diff did not add, stays with the range before it."""
    ranges = [Range()]
    last: object = None
    for line in lines:
        if line.role == "gap":
            ranges += [Range([line]), Range()]
            continue
        if line.number in writers and line.text.strip():
            writer, own = writers[line.number], risks.get(line.number, [])
            if ranges[-1].writers and (writer and writer.turn, own) != last:
                ranges.append(Range())
                while ranges[-2].lines[-1].role == "removed":  # they go with what replaced them
                    ranges[-1].lines.insert(0, ranges[-2].lines.pop())
            ranges[-1].writers.append(writer)
            ranges[-1].risks, last = own, (writer and writer.turn, own)
        ranges[-1].lines.append(line)
    return [each for each in ranges if each.lines]
