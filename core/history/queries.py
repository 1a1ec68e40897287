"""The derived tables, for the views across runs."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec.structs import replace

from .. import __version__
from ..errors import DamagedRunError
from ..model import Price, Run
from ..store import DerivedRows, Store
from ..store.derived import Basis, DerivedTables
from ..usage.prices import priced
from ..usage.rates import rates_version
from .summary import Occurrence, Summary, redacted


def derived_rows(run: Run) -> DerivedRows:
    """Of the store it needs only the run's digest, so a worker can make them."""
    from .summarise import summarise  # it loads the observer, which views otherwise do without

    basis = Basis(_version(run.prices), run.digest, len(run.experiments), len(run.reviews))
    summary = replace(summarise(priced(run)), altered=run.altered)
    row = {
        "record": msgspec.json.encode(replace(summary, occurrences=())).decode(),
        "occurrences": msgspec.json.encode(summary.occurrences).decode(),
    }
    # The rows of an altered run are not stored, or the next view would not warn of it.
    return DerivedRows(basis, {"history_runs": [row]}, is_storable=not run.altered)


@contextmanager
def open_history(
    store: Store,
    prepare: Callable[[Run], Run],
    prices: Mapping[str, Price],
    shown: Callable[[str], str] | None,
    warn: Callable[[str], None],
    run_ids: Collection[str] | None = None,
) -> Iterator["History"]:
    """`prepare` gives a loaded run the owner's `prices`, and `shown` applies their hide rules."""
    unstored: dict[str, DerivedRows | None] = {}  # so that each is warned of once

    def derive(snapshot: Store, run_id: str) -> DerivedRows | None:
        if run_id in unstored:
            return unstored[run_id]
        try:
            rows = _unless_damaged(prepare(snapshot.load(run_id)))
        except DamagedRunError as error:
            warn(str(error))
            rows = None
        if not (rows and rows.is_storable):
            unstored[run_id] = rows
        return rows

    with store.derived(_version(prices), derive, run_ids) as tables:
        yield History(tables, shown)


def _unless_damaged(run: Run) -> DerivedRows:
    try:
        return derived_rows(run)
    except Exception:
        if run.altered:  # its facts may contradict one another, which no rule expects
            raise DamagedRunError(run.id) from None
        raise


def _version(prices: Mapping[str, Price]) -> str:
    return f"{_code_digest()} {rates_version(prices)}"


class History:
    def __init__(self, tables: DerivedTables, shown: Callable[[str], str] | None) -> None:
        self._tables, self._shown = tables, shown

    def summaries(self, run_ids: Collection[str] | None, occurrences: bool) -> list[Summary]:
        wanted = None if run_ids is None else set(run_ids)
        try:
            found = list(self._summaries(occurrences))
        except msgspec.DecodeError:
            self._tables.discard()
            found = list(self._summaries(occurrences))
        found = _with_superseded([run for run in found if wanted is None or run.run_id in wanted])
        return [redacted(run, self._shown) for run in found] if self._shown else found

    def _summaries(self, occurrences: bool) -> Iterator[Summary]:
        query = """
            select record, iif(?, occurrences, '[]'), id, stored_at,
                   project, title, identity, project_key
            from history_runs join runs on key = run left join sessions using (run)
            order by recency desc
        """
        names = ("run_id", "stored_at", "project", "title", "identity", "project_key")
        for record, found, *described in self._tables.db.execute(query, [occurrences]):
            yield replace(
                msgspec.json.decode(record, type=Summary),
                occurrences=msgspec.json.decode(found, type=tuple[Occurrence, ...]),
                **dict(zip(names, described, strict=True)),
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
