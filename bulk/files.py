"""Imports files, each as `Workbench.import_file` would."""

from collections.abc import Iterator, Sequence
from functools import partial

from ..adapters.files import Progress
from ..core.errors import InputError
from ..core.store import FromFile, Store
from ..policy import Policy
from ..workbench import Imported, base_name
from .jobs import Job, Refusal, Result, Workers, fingerprint, redact, stored


def import_files(
    store: Store, jobs: Sequence[Job], policy: Policy, workers: Workers, progress: Progress
) -> Iterator[Imported | InputError]:
    """Each file's runs, or why it has none, in the order of the files."""
    known = _already_stored(store, jobs, policy, workers, progress)
    fresh = workers.map(
        partial(redact, policy), [job for job in jobs if job not in known], progress
    )
    for job in jobs:
        result = known.get(job) or next(fresh)
        ids = result if isinstance(result, Refusal) else _store(store, policy, job, result)
        if isinstance(ids, Refusal):
            yield InputError(f"{job.name}: {ids.reason}")
        elif isinstance(result, Result):
            yield from (Imported(run_id, base_name(job.name), result.format) for run_id in ids)


def _already_stored(
    store: Store, jobs: Sequence[Job], policy: Policy, workers: Workers, progress: Progress
) -> dict[Job, Result]:
    """Workers cannot see the store, so they first say what each file is."""
    if not (known := store.fingerprints()):
        return {}
    results = workers.map(partial(fingerprint, policy), jobs, lambda _: progress(0.0))
    return {
        job: result
        for job, result in zip(jobs, results, strict=True)
        if isinstance(result, Result) and result.fingerprint in known
    }


def _store(store: Store, policy: Policy, job: Job, result: Result) -> list[str] | Refusal:
    if result.runs is None and (ids := store.imported(result.fingerprint)):
        return ids
    return stored(policy, job, result, partial(store.save, FromFile(result.fingerprint)))
