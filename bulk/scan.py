"""Finds sessions, and brings their runs in the store up to date."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path

from msgspec import Struct

from ..adapters import discovery
from ..adapters.files import Progress, open_found
from ..core.normalize import private_key
from ..core.store import Scanned, Store
from ..policy import Policy
from .jobs import Fault, Job, Result, redact, size_of, stored
from .workers import Workers


class Session(Struct, frozen=True):
    """A session on this machine, whether a file or rows in a database."""

    format: str
    identity: str
    stamp: str  # changes when importing it would give another run
    modified: float
    project: str | None
    job: Job


class State(StrEnum):
    NEW = "new"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    DELETED = "deleted"
    SKIPPED = "skipped"


class Outcome(Struct, frozen=True):
    session: Session
    state: State
    run_id: str | None  # a skipped session may have one from before
    fault: str | None = None


class _StoredSessions:
    """Says whether a session's id is that of a stored or deleted run."""

    def __init__(self, known: Mapping[str, Scanned]) -> None:
        self._known, self._formats = known, discovery.harnesses()

    def __contains__(self, session: object) -> bool:
        found = (self._known.get(private_key(each, str(session))) for each in self._formats)
        return any(each and (each.run_id or not each.fault) for each in found)


def find(
    store: Store, project: Path | None, harness: str | None = None, since: float | None = None
) -> list[Session]:
    """The session files of the project that a folder is in, or with None of every project."""
    notes, imported = store.scanned.notes(), _StoredSessions(store.scanned.known())
    files = discovery.find_sessions(project, harness, since, notes, imported)
    store.scanned.save_notes(notes)
    return [
        Session(
            found.format,
            private_key(found.format, found.session),
            found.stamp,
            found.modified,
            found.project,
            Job(
                str(found.path),
                size_of(found.path, *found.subagent_files),
                partial(open_found, found),
            ),
        )
        for found in files
    ]


def update(
    store: Store, sessions: Sequence[Session], policy: Policy, workers: Workers, progress: Progress
) -> Iterator[Outcome]:
    """Import those of the sessions, given newest first, that have changed.

    The newest goes first, and so becomes `last` in an empty store. The others go oldest first.
    """
    known, changed = store.scanned.known(), []
    for session in [*sessions[:1], *sessions[:0:-1]]:
        before = known.get(session.identity, Scanned())
        if before.deleted or before.stamp == _stamp(session, policy):
            yield _outcome(session, before, State.UNCHANGED)
        else:
            changed.append((session, before))
    results = workers.map(partial(redact, policy), [each.job for each, _ in changed], progress)
    for (session, before), result in zip(changed, results, strict=True):
        after = _store(store, policy, session, result)
        if isinstance(after, Fault):
            yield Outcome(session, State.SKIPPED, before.run_id, after.reason)
        else:
            yield _outcome(session, after, State.UPDATED if before.run_id else State.NEW)


def _store(
    store: Store, policy: Policy, session: Session, result: Result | Fault
) -> Scanned | Fault:
    stamp = _stamp(session, policy)
    write = partial(store.scanned.update, session.identity, stamp)
    after = result if isinstance(result, Fault) else stored(policy, session.job, result, write)
    if isinstance(after, Fault) and after.lasting:
        store.scanned.failed(session.identity, stamp, after.reason)
    return after


def _stamp(session: Session, policy: Policy) -> str:
    return policy.fingerprint(session.stamp, session.format)


def _outcome(session: Session, scanned: Scanned, otherwise: State) -> Outcome:
    state = State.DELETED if scanned.deleted else State.SKIPPED if scanned.fault else otherwise
    return Outcome(session, state, scanned.run_id, scanned.fault)
