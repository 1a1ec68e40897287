"""The two passes of an import: learn each run's secrets, then write its steps."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from ..errors import InputError
from ..model import Event, Item, Keep, NewRun
from ..redact import Redactor
from ..store import Store
from ..streams import split_before
from .run import Describe, Ingest, learn


class Job(Struct, frozen=True):
    """One import. `items` is called once for each pass, and must give the same both times."""

    items: Callable[[], Iterable[Item]]
    format: str
    keep: Keep
    describe: Describe
    new_redactor: Callable[[], Redactor]
    fingerprint: str | None = None  # of the input and the options: the same again is a no-op
    forked_from: str | None = None


def store_runs(job: Job, store: Store) -> list[str]:
    """Store all of a job's runs or none, and return their ids."""
    if job.fingerprint and (known := store.imported(job.fingerprint)):
        return known
    ingests = [_first_pass(items, job) for items in _by_run(job.items())]
    if not any(ingests):
        raise InputError("it holds no conversation: no prompt, reply or tool call")
    with store.importing(job.fingerprint) as batch:
        if batch.known:
            return batch.known
        ids = []
        for items, ingest in zip(_by_run(job.items()), ingests, strict=True):
            if ingest:
                writer = batch.new_run()
                writer.add(step for item in items for step in ingest.add(item))
                writer.add(ingest.close())
                ids.append(writer.finish(replace(ingest.header(), forked_from=job.forked_from)))
        return ids


def _by_run(items: Iterable[Item]) -> Iterator[Iterator[Item]]:
    return split_before(items, lambda item: isinstance(item, NewRun))


def _first_pass(items: Iterable[Item], job: Job) -> Ingest | None:
    """Make ready to import one run, unless nothing happened in it."""
    redactor, keep, eventful = job.new_redactor(), job.keep, False
    for item in items:
        learn(item, redactor)
        eventful |= isinstance(item, Event)
        if isinstance(item, NewRun):
            keep = min(keep, item.keep, key=list(Keep).index)
    return Ingest(job.format, keep, redactor, job.describe) if eventful else None
