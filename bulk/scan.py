"""Finds sessions, and brings their runs in the store up to date."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path

from msgspec import Struct

from ..adapters import discovery
from ..adapters.files import Progress, open_found
from ..core.normalize import private_key
from ..core.store import Scanned, Store
from ..policy import Policy
from ..workbench import base_name
from .jobs import Fault, Job, redact, size_of, stored
from .workers import Workers


class Session(Struct, frozen=True):
    """A session on this machine, whether a file or rows in a database."""

    format: str
    identity: str
    stamp: str  # changes when importing it would give another run
    modified: float
    project: str | None
    job: Job
    source: str  # the base name of its file


class State(StrEnum):
    NEW = "new"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    DELETED = "deleted"
    EMPTY = "empty"
    SKIPPED = "skipped"


class Outcome(Struct, frozen=True):
    session: Session
    state: State
    run_id: str | None  # a skipped session may have one from before
    fault: str | None = None


def find(
    store: Store, project: Path | None, harness: str | None = None, since: float | None = None
) -> list[Session]:
    """The session files of the project that a folder is in, or with None of every project."""
    notes, known = store.scanned.notes(), store.scanned.known()
    has_run = {identity for identity, each in known.items() if each.run_id or not each.stamp}
    files = discovery.find_sessions(project, harness, since, notes, has_run)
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
            base_name(found.path),
        )
        for found in files
    ]


def update(
    store: Store, sessions: Sequence[Session], policy: Policy, workers: Workers, progress: Progress
) -> Iterator[Outcome]:
    """Import the sessions, given newest first, that have changed or whose runs are damaged.

    The newest goes first, and so becomes `last` in an empty store. The others go oldest first.
    """
    known, changed = store.scanned.known(), []
    damaged = store.scanned.damaged({session.identity for session in sessions})
    for session in [*sessions[:1], *sessions[:0:-1]]:
        before = known.get(session.identity, Scanned())
        is_current = before.stamp == _stamp(session, policy) and session.identity not in damaged
        if before.deleted or is_current:
            yield _outcome(session, before, State.UNCHANGED)
        else:
            changed.append((session, before))
    results = workers.map(partial(redact, policy), [each.job for each, _ in changed], progress)
    for (session, before), result in zip(changed, results, strict=True):
        stamp = _stamp(session, policy)
        write = partial(store.scanned.update, session.identity, stamp)
        alone = progress if len(changed) == 1 else None
        after = (
            result
            if isinstance(result, Fault)
            else stored(policy, session.job, result, write, alone)
        )
        if isinstance(after, Scanned):
            yield _outcome(session, after, State.UPDATED if before.run_id else State.NEW)
            continue
        fault = None if after.empty else after.reason
        if after.lasting:
            store.scanned.failed(session.identity, stamp, fault)
        yield _outcome(session, Scanned(before.run_id, stamp, fault), State.UNCHANGED)


def _stamp(session: Session, policy: Policy) -> str:
    return policy.fingerprint(session.stamp, session.format)


def _outcome(session: Session, scanned: Scanned, otherwise: State) -> Outcome:
    if scanned.deleted or scanned.fault:
        state = State.DELETED if scanned.deleted else State.SKIPPED
    else:
        state = otherwise if scanned.run_id else State.EMPTY
    return Outcome(session, state, scanned.run_id, scanned.fault)
