"""What the store holds: a summary of each run, and the state of the whole."""

from collections.abc import Collection
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from .. import __version__, words
from ..model import Cause, Diagnosis, Keep, Run, Totals, Verdict
from ..settings import Settings
from ..store import Store, StoredRun

if TYPE_CHECKING:
    from ..redact import Redactor


class TopHypothesis(Struct, frozen=True):
    """The best hypothesis of a run, with the first failure that it cites."""

    kind: str
    title: str
    step: int
    cause: Cause | None = None
    message: str | None = None
    in_check: bool = False  # the failure is that of a test, a compiler or a linter


class Summary(Struct, frozen=True):
    run_id: str
    format: str
    keep: Keep
    stored_at: float
    verdict: Verdict
    summary: str
    totals: Totals
    trouble: TopHypothesis | None
    forked_from: str | None


class StoreStatus(Struct, frozen=True):
    version: str
    home: str
    runs: int
    size: int  # bytes on disk
    keep: Keep
    lanes: dict[str, bool]
    altered: tuple[str, ...] | None = None  # the runs that fail their digests; None if not checked


class _Memo(Struct, frozen=True):
    """A cached summary, valid while its `basis` is unchanged."""

    basis: tuple[str, str, int, int]  # the code, the run's digest, its experiments and reviews
    summary: Summary


def status(store: Store, settings: Settings, verify: bool = False) -> StoreStatus:
    return StoreStatus(
        version=__version__,
        home=str(store.path.parent),
        runs=len(store.ids()),
        size=store.size(),
        keep=settings.keep,
        lanes=asdict(settings.lanes),
        altered=tuple(store.verify()) if verify else None,
    )


def summaries(store: Store, run_ids: Collection[str] | None = None) -> list[Summary]:
    """Every stored run, or those named, the most recently imported first.

    A run is diagnosed once, and again only when it or our code has changed.
    """
    wanted = None if run_ids is None else set(run_ids)
    found, fresh = [], {}
    for entry in reversed(store.entries()):
        if wanted is not None and entry.id not in wanted:
            continue
        memo = _cached(entry)
        if memo is None:
            memo = _summarise(store.load(entry.id), entry)
            fresh[entry.id] = msgspec.json.encode(memo).decode()
        found.append(replace(memo.summary, stored_at=entry.stored_at))
    if fresh:
        store.remember(fresh)
    return found


def redacted(summary: Summary, redactor: "Redactor") -> Summary:
    """Redact a summary again: the owner may have added rules since the run was stored."""
    trouble = summary.trouble
    if trouble and trouble.message:
        trouble = replace(trouble, message=redactor.text(trouble.message))
    return replace(summary, summary=redactor.text(summary.summary), trouble=trouble)


def _cached(entry: StoredRun) -> _Memo | None:
    with suppress(msgspec.DecodeError):  # absent, or in another version's shape
        memo = msgspec.json.decode(entry.memo or "", type=_Memo)
        if memo.basis == (_code_digest(), entry.digest, entry.experiments, entry.reviews):
            return memo
    return None


def _summarise(run: Run, entry: StoredRun) -> _Memo:
    from ..diagnose import diagnose  # most listings need none of the rules

    diagnosis = diagnose(run)
    summary = Summary(
        run_id=run.id,
        format=run.header.format,
        keep=run.header.keep,
        stored_at=entry.stored_at,
        verdict=diagnosis.verdict,
        summary=diagnosis.summary,
        totals=diagnosis.totals,
        trouble=_top_hypothesis(run, diagnosis),
        forked_from=run.header.forked_from,
    )
    return _Memo((_code_digest(), run.digest, len(run.experiments), len(run.reviews)), summary)


def _top_hypothesis(run: Run, diagnosis: Diagnosis) -> TopHypothesis | None:
    if not diagnosis.hypotheses:
        return None
    best = diagnosis.hypotheses[0]
    trouble = TopHypothesis(best.kind, words.title(best), best.evidence[0].step)
    for step in (run.steps[citation.step - 1] for citation in best.evidence):
        if failure := step.facts.failure:
            message, in_check = step.quotes.get("failure"), step.facts.check is not None
            return replace(trouble, cause=failure.cause, message=message, in_check=in_check)
    return trouble


@cache
def _code_digest() -> str:
    """A digest of the source of `core`, since a clone's rules change without a new version."""
    digest = sha256(__version__.encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
