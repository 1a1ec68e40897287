"""What the store holds: a summary of each run, and the state of the whole."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from .. import __version__
from ..errors import DamagedRunError
from ..model import Keep, Price, Run
from ..settings import Settings
from ..store import Memo, Store, StoredRun
from ..usage.prices import priced
from ..usage.rates import rates_version
from .occurrence import Occurrence
from .summary import Summary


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

    # The code, the prices, the run's digest, and its counts of experiments and reviews.
    basis: tuple[str, str, str, int, int]
    summary: Summary


_MEMOS = msgspec.json.Decoder(_Memo)
_OCCURRENCES = msgspec.json.Decoder(tuple[Occurrence, ...])


def status(store: Store, settings: Settings, verify: bool = False) -> StoreStatus:
    with store.snapshot() as snapshot:
        return StoreStatus(
            version=__version__,
            home=str(store.path.parent),
            runs=len(snapshot.ids()),
            size=store.size(),
            keep=settings.keep,
            lanes=asdict(settings.lanes),
            altered=tuple(snapshot.verify()) if verify else None,
        )


def summaries(
    store: Store,
    run_ids: Collection[str] | None = None,
    prepare: Callable[[Run], Run] = lambda run: run,
    occurrences: bool = False,
    prices: Mapping[str, Price] | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> list[Summary]:
    """Every stored run, or those named, the most recently imported first.

    A run is diagnosed once, and again only when it, our code or the prices have changed.
    `prepare` gives a loaded run the owner's `prices`. A damaged one is left out, with a warning.
    """
    wanted = None if run_ids is None else set(run_ids)
    found, fresh, rates = [], {}, rates_version(prices or {})
    with store.snapshot() as snapshot:
        for entry in reversed(snapshot.entries(occurrences)):
            if wanted is not None and entry.id not in wanted:
                continue
            if (summary := _cached(entry, rates)) is None:
                try:
                    run = snapshot.load(entry.id)
                    memo = _memo_unless_damaged(prepare(run))
                except DamagedRunError as error:
                    warn(str(error))
                    continue
                if not run.altered:  # or the next view would not warn of it
                    fresh[entry.id] = memo
                listed = memo.occurrences if occurrences else None
                summary = _decoded(_MEMOS.decode(memo.summary), listed)
                summary = replace(summary, altered=run.altered)
            found.append(_described(summary, entry))
    if fresh:
        store.remember(fresh)
    return _with_superseded(found)


def _memo_unless_damaged(run: Run) -> Memo:
    try:
        return memo_of(run)
    except Exception:
        if run.altered:  # its facts may contradict one another, which no rule expects
            raise DamagedRunError(run.id) from None
        raise


def memo_of(run: Run) -> Memo:
    """What to give `Store.remember`. Of the store it needs only the run's digest."""
    from .summarise import summarise  # it loads the observer, which cached views do without

    basis = _basis(rates_version(run.prices), run.digest, len(run.experiments), len(run.reviews))
    summary = summarise(priced(run))
    records = _Memo(basis, replace(summary, occurrences=())), summary.occurrences
    return Memo(*(msgspec.json.encode(each).decode() for each in records))


def _basis(
    rates: str, digest: str, experiments: int, reviews: int
) -> tuple[str, str, str, int, int]:
    return _code_digest(), rates, digest, experiments, reviews


def _cached(entry: StoredRun, rates: str) -> Summary | None:
    with suppress(msgspec.DecodeError):  # absent, or in another version's shape
        memo = _MEMOS.decode(entry.memo or "")
        if memo.basis == _basis(rates, entry.digest, entry.experiments, entry.reviews):
            return _decoded(memo, entry.occurrences)
    return None


def _decoded(memo: _Memo, occurrences: str | None) -> Summary:
    return replace(memo.summary, occurrences=_OCCURRENCES.decode(occurrences or "[]"))


def _described(summary: Summary, entry: StoredRun) -> Summary:
    return replace(
        summary,
        run_id=entry.id,
        stored_at=entry.stored_at,
        project=entry.project,
        title=entry.title,
        identity=entry.identity,
        project_key=entry.project_key,
    )


def _with_superseded(runs: Sequence[Summary]) -> list[Summary]:
    """A session's newest run has the most steps and, among equals, was imported last."""
    newest: dict[str | None, Summary] = {}
    for run in runs:
        if run.totals.steps > newest.setdefault(run.identity, run).totals.steps:
            newest[run.identity] = run
    # Version 0.1.0 stored no identity, so its runs are known by when they began.
    by_start = {(run.format, run.started_at): run for run in newest.values() if run.identity}

    def latest(run: Summary) -> Summary:
        if run.identity:
            return newest[run.identity]
        return by_start.get((run.format, run.started_at), run) if run.started_at else run

    return [
        run if latest(run) is run else replace(run, superseded_by=latest(run).run_id)
        for run in runs
    ]


@cache
def _code_digest() -> str:
    """A digest of the source of `core`, since a clone's rules change without a new version."""
    digest = sha256(__version__.encode())
    core = Path(__file__).parents[1]
    for path in sorted([*core.rglob("*.py"), *core.glob("observe/phrases/*.toml")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
