"""`blame`: a file's lines, one line's story, or the lines that a commit replaced."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import groupby, pairwise
from pathlib import PurePath

from ...core.errors import RundebugError
from ...core.history.blame import Blamed, Writer, Writers
from ...core.history.blame.differences import added_lines, earlier_form
from ...core.history.blame.matching import Matcher, earlier_changes, match
from ...core.model import Run
from ...core.normalize import private_key
from ...core.store.lines import Change, StoredLines
from ...core.words import plural
from ...workbench import Workbench
from . import Version
from .checkout import Checkout, File, UnreadableError

MOST_COMMITS = 6  # that one line is followed back through


class Blamer:
    def __init__(self, checkout: Checkout, stored: StoredLines, writers: Writers) -> None:
        self.checkout, self.stored, self.writers = checkout, stored, writers

    def unsearched(self, since: float = 0) -> str | None:
        count = self.stored.unsearchable(since)
        why = "stored by an older version or with no text, and their files are gone or unscanned"
        return f"{plural(count, 'run')} could not be searched: {why}." if count else None

    def lines(self, file: File, wanted: Iterable[int]) -> Blamed:
        """`wanted` counts from 0, as all lines do until they are shown."""
        matches = match(file.source, self.stored)
        changes = {at: found.change if (found := matches[at]) else None for at in wanted}
        return self.writers.blamed(file.path, changes, file.gap)

    def story(self, file: File, line: int) -> list[Writer]:
        """The edits that wrote a line and its earlier forms, the latest first."""
        changes: dict[Change, None] = {}
        for version, at in self._forms(file, line):
            matcher = Matcher(version.source, self.stored)
            if found := matcher.matches()[at]:
                changes |= dict.fromkeys([found.change, *earlier_changes(found, matcher.history)])
        latest = sorted(changes, key=lambda change: -(change.time or 0))
        writers = list(filter(None, map(self.writers.of, latest)))
        return writers[:1] + [each.replaced_by(later) for later, each in pairwise(writers)]

    def _forms(self, file: File, line: int) -> Iterator[tuple[File, int]]:
        head = self.checkout.repository and self.checkout.repository.head
        with suppress(UnreadableError):
            for _ in range(MOST_COMMITS):
                yield file, line
                lines, previous = file.lines, Version(head, file.path) if head else None
                if origin := file.origins.get(line):
                    lines = self.checkout.committed_lines(origin.version)
                    line, previous = origin.line, origin.previous
                if file.gap or not previous:
                    return
                file = self.checkout.committed(previous)
                if (earlier := earlier_form(file.lines, lines, line)) is None:
                    return
                line = earlier

    def replaced_by(self, ref: str, skip: Callable[[str], None]) -> Iterator[Blamed]:
        """The lines that a commit removed or replaced, as its first parent has them."""
        if not (repository := self.checkout.repository):
            raise RundebugError(f"--fix needs a git repository. {self.checkout.no_git}")
        if not (commit := repository.commit(ref)):
            raise RundebugError(f"There is no commit {ref}.")
        if not (parent := repository.commit(f"{commit}^")):
            raise RundebugError(f"{ref} has no parent in this clone to compare it with.")
        paths = {old: new for old, new in repository.changed(parent, commit) if old}
        filtered = repository.filtered(paths)
        for old, new in paths.items():
            try:
                if old in filtered:
                    raise UnreadableError(f"Git stores {old} through a filter.")
                file = self.checkout.committed(Version(parent, old))
                after = self.checkout.committed_lines(Version(commit, new)) if new else []
            except UnreadableError as error:
                skip(str(error))
                continue
            if removed := [at for at in added_lines(after, file.lines) if file.lines[at].strip()]:
                yield self._replaced(file, removed)

    def _replaced(self, file: File, lines: list[int]) -> Blamed:
        matcher, writer_of = Matcher(file.source, self.stored), self.writers.of
        matches, writers = matcher.matches(), dict[int, Writer | None]()
        for change, group in groupby(lines, lambda at: (found := matches[at]) and found.change):
            own, writer = list(group), None
            if change and (writer := writer_of(change)):
                for later in matcher.replacements(change, own)[:1]:
                    writer = writer.replaced_by(writer_of(later))
            writers |= {at + 1: writer for at in own}
        return Blamed(file.path, writers, file.gap)


@contextmanager
def open_blamer(
    workbench: Workbench, checkout: Checkout, load: Callable[[str], Run] | None = None
) -> Iterator[Blamer]:
    key, name = private_key(checkout.project), PurePath(checkout.project).name
    with workbench.store.lines(key, name) as stored:
        yield Blamer(checkout, stored, Writers(load or workbench.load, workbench.warn))
