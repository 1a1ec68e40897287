"""`History`: the queries that every view across runs draws on."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from .. import __version__
from ..errors import DamagedRunError
from ..model import Price, Run
from ..normalize import is_branch, with_slashes
from ..relative_paths import is_absolute
from ..store import DerivedRows, Store
from ..store.derived import Basis
from ..store.derived_reader import DerivedTables
from ..usage.prices import priced
from ..usage.rates import rates_version
from .families import SHARED, Families
from .summary import Occurrence, OccurrenceKind, Summary

T = TypeVar("T")
HasText = TypeVar("HasText", Summary, Occurrence)

_MOST_PARENTS = 3  # folders in the label of a project
# The latest, costliest or most troubled first.
ORDERS = {
    "when": "coalesce(ended_at, stored_at) desc",
    "cost": "cost_usd desc",
    "incidents": "incident_count desc, cost_usd desc",
}
_DESCRIBED = """
    select figures.*, id as run_id, stored_at, recency, project_key, superseded_by,
           shown(cast(project as blob)) as project,
           shown(cast(coalesce(title, request) as blob)) as title,
           coalesce(session, run) as session
    from {} as figures join runs on runs.key = run
    left join sessions using (run) left join relatives using (run)
"""
_MATCHES = """
    (:run_ids is null or run_id in (select value from json_each(:run_ids)))
    and (:project_keys is null or project_key in (select value from json_each(:project_keys)))
    and (:since is null or ended_at >= :since) and (:until is null or started_at < :until)
    and (:ended_before is null or ended_at < :ended_before)
    and (:risks is null or run in (
        select run from history_risks where kind in (select value from json_each(:risks))
    ))
    and (:format is null or format = :format)
    and (:model is null or exists (
        select 1 from json_each(models) where contains(:model, shown(cast(value as blob)))
    ))
    and (:version is null or instr(shown(cast(version as blob)) || '.', :version || '.') = 1)
    and (:branch is null or exists (
        select 1 from json_each(branches) where is_branch(:branch, value)
    ))
    and (:touching is null or run in (
        select run from history_files where is_within(shown(cast(path as blob)), :touching)
    ))
    and (:verdicts is null or verdict in (select value from json_each(:verdicts)))
    and (:incidents is null or run in (
        select run from history_incidents where kind in (select value from json_each(:incidents))
    ))
    and (:text is null or contains(
        :text, title, project, shown(cast(summary as blob)),
        shown(cast(json_extract(trouble, '$.message') as blob))
    ))
"""
_COUNTED_ROWS = """
    counted_{table} as (
        select *, run as session, null as rank from history_{table}
        where run in chosen and run not in (select run from relatives)
        union all select * from shared_{table} where session in chosen
    )
"""
_SESSION_FIGURES = """(
    select * from history_runs where run in chosen and run not in (select run from relatives)
    union all select * from shared_runs
)"""
_COUNTED = f"""
    with chosen as (
        select distinct session from stored_runs
        where (superseded_by is null or :run_ids is not null) and {_MATCHES}
    ),
    counted_sessions as (select * from ({_DESCRIBED.format(_SESSION_FIGURES)}) where run in chosen),
    {", ".join(_COUNTED_ROWS.format(table=table) for table in SHARED)}
"""


class Filter(Struct, frozen=True):
    """A run must meet every condition that is set. Of a collection, one value is enough."""

    run_ids: Collection[str] | None = None
    project_keys: Collection[str] | None = None
    since: float | None = None
    until: float | None = None
    format: str | None = None
    verdicts: Collection[str] | None = None
    incidents: Collection[str] | None = None  # kinds
    text: str | None = None
    model: str | None = None  # a part of its name
    version: str | None = None  # of the harness, or its first numbers
    branch: str | None = None  # one that the session was on at any time
    touching: str | None = None  # a changed file or its folder; a leading `/` is the root
    risks: Collection[str] | None = None  # kinds
    ended_before: float | None = None


EVERYTHING = Filter()


class _Project(Struct):
    key: str
    name: str | None
    folder: str | None  # the shortest in which one of its sessions ran

    def label(self, parents: int) -> str:
        above, found, _ = f"{with_slashes(self.folder or '')}/".rpartition(f"/{self.name}/")
        return "/".join([*above.split("/")[::-1][: parents * bool(found)][::-1], self.name or ""])


def _labels(same: Sequence[_Project]) -> dict[str | None, str]:
    """Of projects of one name, each with the fewest parent folders that no other has."""
    labels: dict[str | None, str] = {
        each.key: f"{each.label(1)} ({number})" for number, each in enumerate(same, 1)
    }
    for parents in reversed(range(_MOST_PARENTS + 1)):
        own = {each.key: each.label(parents) for each in same}
        counts = Counter(own.values())
        labels.update((key, label) for key, label in own.items() if counts[label] == 1)
    return labels


class History:
    """The derived tables in one snapshot. `shown` applies the owner's hide rules, if any."""

    def __init__(self, tables: DerivedTables, shown: Callable[[str], str] | None) -> None:
        self._tables, self.shown = tables, shown and cache(shown)
        self._families = Families(tables)
        self._setups = self._families.add_relatives, self._add_view  # of `stored_runs`
        self.define = tables.define
        tables.define("shown", self._shown_bytes)
        tables.define("contains", _contains)
        tables.define("is_within", _is_within)
        tables.define("is_branch", is_branch)

    def runs(
        self, wanted: Filter = EVERYTHING, order: str | None = None, limit: int = -1
    ) -> list[Summary]:
        """Each run with its own figures, in one of `ORDERS` or the most recently imported first."""
        query = f"""
            select * from stored_runs where {_MATCHES}
            order by {f"{ORDERS[order]}," if order else ""} recency desc limit :limit
        """
        values = asdict(wanted) | {"limit": limit}
        return self.redacted(self._tables.select(Summary, query, values, *self._setups))

    def counted(self, shape: type[T], query: str, wanted: Filter, **values: object) -> list[T]:
        """The rows of a query on the sessions that a filter chooses, which count nothing twice.

        It reads `counted_sessions`, and `counted_requests` and the like, which add `session`.
        """
        values |= asdict(wanted)
        setups = *self._setups, self._families.add_shared_rows
        return self._tables.select(shape, f"{_COUNTED} {query}", values, *setups)

    def ranked(
        self, shape: type[T], query: str, wanted: Filter, expression: str | None, **values: object
    ) -> list[T]:
        """The rows of a query on the `chosen` runs, and on those that the index has `ranked`."""
        query = f"with chosen as (select * from stored_runs where {_MATCHES}) {query}"
        setups = *self._setups, partial(self._tables.rank, expression)
        return self._tables.select(shape, query, values | asdict(wanted), *setups)

    def sessions(
        self,
        wanted: Filter = EVERYTHING,
        order: str = "when",
        kinds: Collection[OccurrenceKind] = (),
    ) -> list[Summary]:
        """Each session once, with the figures and the occurrences of `kinds` that count for it."""
        query = f"select * from counted_sessions order by {ORDERS[order]}, run desc"
        found = self.redacted(self.counted(Summary, query, wanted))
        own = defaultdict(list)
        for each in self.occurrences(wanted, kinds) if kinds else ():
            own[each.session].append(each)
        return [replace(run, occurrences=tuple(own[run.session])) for run in found]

    def occurrences(self, wanted: Filter, kinds: Collection[OccurrenceKind]) -> list[Occurrence]:
        query = """
            select counted_occurrences.*, id as run_id
            from counted_occurrences join runs on runs.key = run
            where kind in (select value from json_each(:kinds))
        """
        return self.redacted(self.counted(Occurrence, query, wanted, kinds=kinds))

    def projects(self) -> dict[str, str | None]:
        """The names of the stored projects, by their keys."""
        return {each.key: each.name for each in self._projects}

    @cached_property
    def project_labels(self) -> dict[str | None, str]:
        """Their names, each with as much of its folder as tells it from the others."""
        alike = defaultdict(list)
        for each in self._projects:
            alike[each.name].append(each)
        return {key: label for same in alike.values() for key, label in _labels(same).items()}

    @cached_property
    def _projects(self) -> list[_Project]:
        query = """
            select project_key as key, shown(cast(project as blob)) as name, min(length(folder)),
                   shown(cast(folder as blob)) as folder
            from sessions where project_key is not null group by project_key
        """
        return self._tables.select(_Project, query, {})

    def own_steps(self, session: Summary) -> Container[int] | None:
        """The numbers of the steps that count for it, if another run counts for some."""
        share = self._families.shares.get(session.session)
        return share and share.new_steps

    def redacted(self, found: list[HasText]) -> list[HasText]:
        """Redacted again: the owner may have added rules since the runs were stored."""
        return [each.with_texts(self.shown) for each in found] if self.shown else found

    def _shown_bytes(self, data: bytes | None) -> str | None:
        """One bad byte in a title must not keep every run from being listed."""
        text = None if data is None else data.decode(errors="replace")
        return str(self.shown(text)) if text and self.shown else text

    def _add_view(self) -> None:
        self._tables.db.execute(
            f"create temp view stored_runs as {_DESCRIBED.format('history_runs')}"
        )


def _is_within(path: str, wanted: str) -> bool:
    if wanted.startswith("/") and not is_absolute(path):
        return f"/{path}/".startswith(f"{wanted.rstrip('/')}/")
    return f"/{wanted.strip('/')}/" in f"/{path}/"


def _contains(wanted: str, *texts: str | None) -> bool:
    return any(wanted.casefold() in text.casefold() for text in texts if text)


def derived_rows(run: Run, messages: Mapping[int, str]) -> DerivedRows:
    """A worker can make them. `messages` has the whole text of each step that keeps it."""
    from .rows import rows_of  # it loads the observer, which the views otherwise do without

    basis = Basis(
        _version(run.prices), run.digest, len(run.experiments), len(run.reviews), run.last_dismissal
    )
    # The rows of an altered run are not stored, or the next view would not warn of it.
    return DerivedRows(basis, rows_of(priced(run), messages), is_storable=not run.altered)


@contextmanager
def open_history(
    store: Store,
    prepare: Callable[[Run], Run],
    prices: Mapping[str, Price],
    shown: Callable[[str], str] | None,
    warn: Callable[[str], None],
    run_ids: Collection[str] | None = None,
    state: object = None,
) -> Iterator[History]:
    """`prepare` gives a loaded run the owner's `prices`, and `shown` applies their hide rules."""
    unstored: dict[str, DerivedRows | None] = {}  # so that each is warned of once

    def derive(snapshot: Store, run_id: str) -> DerivedRows | None:
        if run_id in unstored:
            return unstored[run_id]
        try:
            rows = _unless_damaged(prepare(snapshot.load(run_id)), snapshot.messages(run_id))
        except DamagedRunError as error:
            warn(str(error))
            rows = None
        if not (rows and rows.is_storable):
            unstored[run_id] = rows
        return rows

    with store.derived(_version(prices), derive, run_ids, state) as tables:
        yield History(tables, shown)


def _unless_damaged(run: Run, messages: Mapping[int, str]) -> DerivedRows:
    try:
        return derived_rows(run, messages)
    except Exception:
        if run.altered:  # its facts may contradict one another, which no rule expects
            raise DamagedRunError(run.id) from None
        raise


def _version(prices: Mapping[str, Price]) -> str:
    return f"{_code_digest()} {rates_version(prices)}"


@cache
def _code_digest() -> str:
    """A digest of the source of `core`, since a clone's rules change without a new version."""
    digest = sha256(__version__.encode())
    core = Path(__file__).parents[1]
    for path in sorted([*core.rglob("*.py"), *core.glob("observe/phrases/*.toml")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
