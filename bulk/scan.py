"""Finds sessions, and brings their runs in the store up to date."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..adapters import discovery
from ..adapters.files import Progress, open_found, size_of
from ..adapters.sessions import INCLUDED, NOT_BILLED
from ..core.model import Keep
from ..core.normalize import private_key
from ..core.store import FromScan, Scanned, Store
from ..policy import Policy
from ..workbench import base_name
from .jobs import Job, JobResult, Refusal, Workers, redact, stored


class Session(Struct, frozen=True):
    """A session on this machine, whether a file or rows in a database."""

    format: str
    identity: str
    stamp: str  # changes when importing it would give another run
    modified: float
    project: str | None
    job: Job
    source: str  # the base name of its file
    stray_key: str | None = None  # of the project that it would have but for its remote
    found: discovery.Found | None = None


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


def find(store: Store, project: Path | None, harness: str | None) -> list[Session]:
    """The session files of the project that a folder is in, or with None of every project."""
    notes = store.scanned.notes()
    files = discovery.find_sessions(project, harness, None, notes, store.scanned.ever_stored())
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
            _stray_key(found),
            found,
        )
        for found in files
    ]


def _stray_key(found: discovery.Found) -> str | None:
    own = found.remote and found.folder and discovery.project_of(found.folder)
    return private_key(own) if own and own != found.project else None


def _job(session: Session, before: Scanned) -> Job:
    """A run that was stored whole keeps its steps and their reviews if it proves to be a fork."""
    is_whole = before.keep and before.fork_gap in (None, INCLUDED.statement, NOT_BILLED.statement)
    if not (is_whole and session.found):
        return session.job
    whole = replace(session.found, copied=(), own_turns=False)
    return session.job._replace(open=partial(open_found, whole))


class _Change(NamedTuple):
    session: Session
    before: Scanned
    policy: Policy
    origin: FromScan


def update(
    store: Store,
    sessions: Sequence[Session],
    policy: Policy,
    workers: Workers,
    progress: Progress,
    asked: Keep | None = None,
    verify: bool = True,
) -> Iterator[Outcome]:
    """Import the sessions, given newest first, that have changed or whose runs are damaged.

    The newest goes first, and so becomes `last` in an empty store. The others go oldest first.
    `policy` has the level of `scan.keep`, and `asked` is one that was given just for these.
    Damage is found only with `verify`, which reads every run.
    """
    known, changes = store.scanned.known(), []
    damaged = store.scanned.damaged({session.identity for session in sessions if verify})
    for session in [*sessions[:1], *sessions[:0:-1]]:
        before = known.get(session.identity, Scanned())
        own = policy._replace(keep=_level(before, policy.keep, asked))
        stamp = own.fingerprint(f"{session.stamp} {policy.keep}", session.format)
        is_misplaced = session.stray_key and session.stray_key == before.project_key
        is_current = before.stamp == stamp and not (is_misplaced or session.identity in damaged)
        if before.deleted or is_current:
            yield _outcome(session, before, State.UNCHANGED)
        else:
            origin = FromScan(session.identity, stamp, session.modified, policy.keep)
            changes.append(
                _Change(replace(session, job=_job(session, before)), before, own, origin)
            )
    for keep in Keep:
        same = [change for change in changes if change.policy.keep is keep]
        work = partial(redact, policy._replace(keep=keep))
        results = workers.map(work, [change.session.job for change in same], progress)
        for change, result in zip(same, results, strict=True):
            yield _save(store, change, result, progress if len(changes) == 1 else None)
    store.purge_index()


def _level(before: Scanned, setting: Keep, asked: Keep | None) -> Keep:
    """A run loses text only when `scan.keep` has been lowered since it was written."""
    wanted = asked or setting
    is_lowered = before.setting and before.setting.exceeds(setting)
    return before.keep if before.keep and before.keep.exceeds(wanted) and not is_lowered else wanted


def _save(
    store: Store, change: _Change, result: JobResult | Refusal, progress: Progress | None
) -> Outcome:
    session, before, policy, origin = change
    saved = stored(policy, session.job, result, partial(store.save, origin), progress)
    if isinstance(saved, Refusal):
        fault = None if saved.empty else saved.reason
        if saved.lasting:
            store.scanned.failed(session.identity, origin.stamp, fault)
        return _outcome(session, Scanned(before.run_id, fault=fault), State.UNCHANGED)
    if not saved:  # it was deleted meanwhile
        return _outcome(session, store.scanned.known()[session.identity], State.UNCHANGED)
    after = Scanned(saved[0], fault=store.scanned.fault(session.identity))
    return _outcome(session, after, State.UPDATED if before.run_id else State.NEW)


def _outcome(session: Session, scanned: Scanned, otherwise: State) -> Outcome:
    if scanned.deleted or scanned.fault:
        state = State.DELETED if scanned.deleted else State.SKIPPED
    else:
        state = otherwise if scanned.run_id else State.EMPTY
    return Outcome(session, state, scanned.run_id, scanned.fault)
