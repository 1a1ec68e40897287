"""`import`: redact traces and store them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import groupby
from pathlib import Path

import click

from ..adapters.files import Progress, open_file, size_of, traces_in
from ..bulk.jobs import Job, JobResult, Refusal, Workers, fingerprint, redact, stored
from ..bulk.pool import LocalWorkers
from ..core import words
from ..core.errors import InputError
from ..core.filesystem import expanded
from ..core.settings import require_lane
from ..core.store import FromFile, Store
from ..policy import Policy
from ..workbench import Imported, base_name
from .output import confirm, json_option, note, program, progress, workers_option
from .selecting import Selection, selects, session_option


@click.command()
@selects("FILE...", stored=False)
@session_option
@workers_option
@click.option("--cluster", metavar="ADDRESS", help="Redact on this Dask cluster (lane cluster).")
@json_option
def command(
    selection: Selection,
    session: str | None,
    workers: int | None,
    cluster: str | None,
    as_json: bool,
) -> None:
    """Redact and store trace files, or every trace below a folder."""
    if not (selection.count or session):
        raise click.UsageError("Give a trace file, a folder, or - for standard input.")
    if cluster and workers:
        raise click.UsageError("--workers is for this machine, so it does not go with --cluster.")
    run = None
    with closing(_cluster(selection, cluster) if cluster else LocalWorkers(workers)) as pool:
        for run in _imports(selection, session, pool):
            confirm(as_json, run, f"{run.run_id}  {run.format}  {run.source or ''}".rstrip())
    if run and not as_json:
        note(f"Next: {program()} explain {run.run_id}")


def _cluster(selection: Selection, address: str) -> Workers:
    require_lane(selection.workbench.settings, "cluster", program())
    from ..lanes.cluster import cluster_workers

    return cluster_workers(address)


def _imports(selection: Selection, session: str | None, workers: Workers) -> Iterator[Imported]:
    if session:
        yield from selection.import_session(session)
    for are_files, group in groupby((*selection.words, *selection.files), _is_regular_file):
        given = list(group)
        if are_files and (len(given) > 1 or workers.is_remote):
            yield from _import_paths(selection, given, workers, in_folder=False)
            continue
        for word in given:
            with selection.continue_on_error():
                if word not in ("", "-") and os.path.isdir(expanded(word)):  # noqa: PTH112
                    yield from _import_folder(selection, expanded(word), workers)
                else:
                    yield from selection.import_file(word)


def _is_regular_file(word: str) -> bool:
    """Whether another process can open it. `/dev/stdin` is a file of this process alone."""
    path = os.path.abspath(expanded(word))  # noqa: PTH100
    is_own = word == "-" or path.startswith(("/dev/", "/proc/"))
    return not is_own and os.path.isfile(path)  # noqa: PTH113 (Path's can raise)


def _import_folder(selection: Selection, folder: Path, workers: Workers) -> list[Imported]:
    paths = list(map(str, traces_in(folder, selection.subagents)))
    if runs := _import_paths(selection, paths, workers, in_folder=True):
        return runs
    raise InputError(f"{folder}: there is no trace in this folder")


def _import_paths(
    selection: Selection, paths: list[str], workers: Workers, in_folder: bool
) -> list[Imported]:
    """A folder also holds files that are no traces, so one that is refused there is only noted."""

    def job(name: str) -> Job:
        path, format, subagents = expanded(name).absolute(), selection.format, selection.subagents
        opener = partial(open_file, path, format, subagents, own_turns=in_folder)
        return Job(name, size_of(path), opener)

    workbench = selection.workbench
    policy = Policy(
        workbench.keep(selection.keep), workbench.settings.redact, workbench.settings.prices
    )
    jobs, runs = list(map(job, paths)), []
    with progress(f"Importing {words.plural(len(jobs), 'file')}") as advance:
        for outcome in import_files(workbench.store, jobs, policy, workers, advance):
            if isinstance(outcome, Imported):
                runs.append(outcome)
            elif in_folder:
                note(f"Skipped {outcome}")
            else:
                with selection.continue_on_error():
                    raise outcome
    return runs


def import_files(
    store: Store, jobs: Sequence[Job], policy: Policy, workers: Workers, advance: Progress
) -> Iterator[Imported | InputError]:
    """Each file's runs, or why it has none, in the order of the files."""
    known: dict[Job, JobResult] = {}
    if fingerprints := store.fingerprints():  # workers cannot see the store, so ask them first
        results = workers.map(partial(fingerprint, policy), jobs, lambda _: advance(0.0))
        for job, result in zip(jobs, results, strict=True):
            if isinstance(result, JobResult) and result.fingerprint in fingerprints:
                known[job] = result
    fresh = workers.map(partial(redact, policy), [j for j in jobs if j not in known], advance)
    for job in jobs:
        result = known.get(job) or next(fresh)
        ids = result if isinstance(result, Refusal) else _store(store, policy, job, result)
        if isinstance(ids, Refusal):
            yield InputError(f"{job.name}: {ids.reason}")
        elif isinstance(result, JobResult):
            yield from (Imported(run_id, base_name(job.name), result.format) for run_id in ids)


def _store(store: Store, policy: Policy, job: Job, result: JobResult) -> list[str] | Refusal:
    if result.runs is None and (ids := store.imported(result.fingerprint)):
        return ids
    return stored(
        policy, job, result, partial(store.save, FromFile(result.fingerprint, result.digest))
    )
