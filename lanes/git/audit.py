"""`audit`: finds a branch's base, and how the working tree differs from it."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ...core.errors import RundebugError
from ...core.history.audit import Audit, audit
from ...core.history.audit.scope import Branch
from ...core.history.audit.standing import ChangedFile
from ...core.history.blame.differences import added_lines
from ...core.history.blame.matching import Matcher
from ...core.model import Gap, Run
from ...core.normalize import is_common_line, lines_of
from ...core.relative_paths import with_relative_paths
from ...core.render.exports.audit import HEADING
from ...core.words import one_line, plural
from ...workbench import Workbench
from . import Indexed, Repository, Version
from .blame import Blamer, open_blamer
from .checkout import LARGEST, Checkout, File, UnreadableError, line_set, renamed_from

# Work can be older than both the base and its own first commit, as after a pull with a stash.
LEAD = 3 * 86_400  # seconds
LONG_LEAD = 90 * 86_400  # where those sessions wrote none of it, as after a squash
MOST_FILES = 2000
USUAL_DEFAULTS = ("main", "master", "trunk", "develop")

_RENAMED = re.compile(r"[Bb]ranch: renamed refs/heads/(\S+) to ")


class Base(NamedTuple):
    commit: str | None  # None before the first commit
    branch: Branch
    time: float
    since: float  # no session that ended before this is read
    gap: Gap | None = None


def base_of(checkout: Checkout, ref: str | None) -> Base:
    if not (repository := checkout.repository):
        raise RundebugError(f"audit needs a git repository. {checkout.no_git}")
    name, head = repository.branch, repository.head
    if ref is not None and not repository.commit(ref):
        raise RundebugError(f"There is no commit {ref}.")
    if not head:
        return Base(None, Branch(name, "no commit", 0, inf), 0, 0)
    is_default, refs = _defaults(repository)
    heads = [head, *filter(None, [repository.commit("MERGE_HEAD")])]
    bases = {
        each: found
        for each in ([ref] if ref else refs)
        if (commit := repository.commit(each)) and (found := repository.merge_base(commit, *heads))
    }
    if not bases and (ref or (refs and not is_default)):
        shared = f"This clone has no commit that HEAD shares with {ref or _short(refs[0])}."
        raise RundebugError(f"{shared} If it is shallow, fetch more of it.")
    reflog = repository.reflog(name) if name and not is_default else []
    for start, why in [] if bases else reflog[:1]:  # the default branch has an unusual name
        if why.startswith("branch: Created") and (found := repository.merge_base(start, head)):
            bases = {found[:8]: found}
    # The nearest, so that what the default branch has gained since is left out.
    nearest = next(iter(bases), "HEAD")
    for each, commit in bases.items():
        if commit != bases[nearest] == repository.merge_base(commit, bases[nearest]):
            nearest = each
    commit = bases.get(nearest, head)
    time = repository.time(commit)
    written = repository.first_written(commit, head) or inf
    first = min(time, written)  # earlier after a rebase
    former = tuple(renamed[1] for _, why in reflog if (renamed := _RENAMED.match(why)))
    # What was done on a branch before then belongs to work that is pushed or merged.
    branch = Branch(name, _short(nearest), time if is_default or ref else first, written, former)
    lacking = "This branch follows no remote one" if is_default else "No default branch was found"
    gap = Gap("base", f"{lacking}, so only uncommitted changes are covered.", "Give --base REF.")
    return Base(commit, branch, time, first - LEAD, None if bases else gap)


def _defaults(repository: Repository) -> tuple[bool, list[str]]:
    """Whether the default branch is checked out, and the refs that can be the base."""
    refs = repository.refs()
    remote = sorted((ref for ref in refs if ref.startswith("refs/remotes/")), key=_is_not_origin)
    names = {ref: _short(ref).partition("/")[2] for ref in remote}
    names |= {ref: _short(ref) for ref in refs if ref not in names}
    pointed = (names.get(refs[ref]) for ref in remote if names[ref] == "HEAD")
    default = next((n for n in (*pointed, *USUAL_DEFAULTS) if n and n in names.values()), None)
    own = f"refs/heads/{repository.branch}"
    found = [ref for ref, name in names.items() if name == default and ref != own]
    if default is None or default == repository.branch:
        upstream = [refs[own]] if refs.get(own) in refs else []
        return default is not None, upstream or found
    return False, sorted(found, key=lambda ref: ref in remote)


def _is_not_origin(ref: str) -> bool:
    return not ref.startswith("refs/remotes/origin/")


def _short(ref: str) -> str:
    return ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")


class Difference(NamedTuple):
    """A file's lines at the base, and now."""

    before: list[str]
    file: File
    is_deleted: bool = False


def differences(checkout: Checkout, base: Base) -> tuple[list[Difference], list[Gap]]:
    """Committed, staged, unstaged and new files alike."""
    if not (repository := checkout.repository):
        return [], []
    then, index = repository.files(base.commit) if base.commit else {}, repository.index()
    paths = [
        path
        for path in sorted({*then, *index, *repository.untracked()})
        if not _is_blob(checkout.root / path, then.get(path), index.get(path))
    ]
    unread = dict.fromkeys(sorted(repository.filtered(paths)), "git stores them through a filter")
    unread |= dict.fromkeys(paths[MOST_FILES:], f"more than {MOST_FILES:,} files have changed")
    before, now = {}, {}
    for path in (path for path in paths if path not in unread):
        try:
            if base.commit and path in then:
                before[path] = checkout.committed_lines(Version(base.commit, path))
            if (checkout.root / path).exists():
                now[path] = checkout.working(path)
            elif repository.head and path in index and not index[path].is_checked_out:
                now[path] = checkout.committed(Version(repository.head, path))
        except UnreadableError:
            unread[path] = "they are binary, too large, links or unreadable"
            before.pop(path, None)
    work = {path: file for path, file in now.items() if file.lines[:1] != [HEADING]}
    return list(_paired(before, work)), list(_unread(unread))


def _is_blob(file: Path, blob: str | None, indexed: Indexed | None) -> bool:
    """Whether a working file is known to be that blob. As git does, it trusts size and time."""
    if indexed and not indexed.is_checked_out:
        return indexed.blob == blob
    with suppress(OSError):
        status = file.lstat()
        modified = divmod(status.st_mtime_ns, 10**9)
        if indexed and (modified, status.st_size) == (indexed.modified, indexed.size):
            return indexed.blob == blob
        if blob and file.is_file() and status.st_size <= 10 * LARGEST:
            content = b"blob %d\0%b" % (status.st_size, file.read_bytes())
            return hashlib.new("sha256" if blob[40:] else "sha1", content).hexdigest() == blob
    return False


def _paired(before: dict[str, list[str]], now: dict[str, File]) -> Iterator[Difference]:
    gone = {path: line_set(before[path]) for path in before if path not in now}
    for path, file in now.items():
        old = path if path in before else renamed_from(file.lines, gone) or path
        gone.pop(old, None)
        if before.get(old) != file.lines or old != path:
            yield Difference(before.get(old, []), file)
    yield from (Difference(before[path], File(path, [], {}), True) for path in gone)


def _unread(reasons: dict[str, str]) -> Iterator[Gap]:
    for reason in dict.fromkeys(reasons.values()):
        paths = [path for path, own in reasons.items() if own == reason]
        named = one_line(", ".join(paths), 200)
        said = f"{plural(len(paths), 'file')} left out, as {reason}: {named}."
        yield Gap("unread_files", said, "Look at those yourself.")


class Changes:
    """What the checkout around a folder has gained and lost since its base."""

    def __init__(self, folder: Path, ref: str | None = None) -> None:
        self._checkout = Checkout(folder, ())
        self.base = base_of(self._checkout, ref)
        self.files, self._gaps = differences(self._checkout, self.base)

    def audited(self, workbench: Workbench) -> Audit:
        """For the owner."""
        found = self._audit(workbench, lambda run_id: with_relative_paths(workbench.load(run_id)))
        return found.shown(workbench.redactor().raw_text)

    def shareable(self, workbench: Workbench, run_ids: Collection[str]) -> Audit:
        """From these runs as an export has them. Only the store knows which session each is."""

        def load(run_id: str) -> Run:
            stored = workbench.load(run_id)
            if run_id not in run_ids:
                return stored
            return replace(workbench.shareable(run_id).run, session=stored.session)

        return self._audit(workbench, load).shown(workbench.export_redactor(run_ids).text)

    def _audit(self, workbench: Workbench, load: Callable[[str], Run]) -> Audit:
        since, gaps = self.base.since, [*filter(None, [self.base.gap]), *self._gaps]
        with open_blamer(workbench, self._checkout, load) as blamer:
            known = line_set([line for each in self.files for line in each.before])
            files = [_attributed(blamer, each, self.base, known) for each in self.files]
            since = min([since, *(w.step.time or inf for each in files for w in each.adders)])
            recent = map(blamer.writers.session, blamer.stored.active_since(since) if files else ())
            if files and (unsearched := blamer.unsearched(since)):
                gaps.append(Gap("old_runs", unsearched, ""))
            return audit(self.base.branch, files, filter(None, recent), gaps)


def _attributed(blamer: Blamer, difference: Difference, base: Base, known: set[str]) -> ChangedFile:
    """`known` are the lines that the changed files had at the base."""
    before, file, is_deleted = difference
    matcher = Matcher(file.source, blamer.stored)
    matches, writer_of = matcher.matches(), blamer.writers.of
    added = {
        at + 1: (file.lines[at], writer_of(found.change) if (found := matches[at]) else None)
        for at in added_lines(before, file.lines)
        if file.lines[at].strip()
    }
    adders = frozenset(
        writer
        for text, writer in added.values()
        if writer and ((writer.step.time or inf) >= base.time or _is_new(text, known))
    )
    removed = matcher.removers([before[at] for at in added_lines(file.lines, before)], base.since)
    removers = frozenset(filter(None, map(writer_of, removed)))
    return ChangedFile(file.path, added, adders, removers, is_deleted)


def _is_new(line: str, known: set[str]) -> bool:
    return any(each not in known and not is_common_line(each) for each in lines_of(line))
