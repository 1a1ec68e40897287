"""Which run counts for what several hold: imports of one session, its forks and its exports.

A session's main run stands for it. Whatever runs share counts for the first of them in rank.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct

from ..model import Keep
from ..store.derived_reader import DerivedTables

# `added` in SQL, over rows that have the columns of an `Amount`.
AMOUNT = """
    round(sum(cost_usd), 6) as cost_usd,
    count(cost_usd) and max(cost_estimated) as cost_estimated,
    count(cost_usd) and max(lower_bound or cost_usd is null) as lower_bound
"""
COPIED = 0  # in place of the key of a step that counts for the session it was copied from
SHARED = ("turns", "requests", "incidents", "risks", "losses", "occurrences")

_MEMBERS = """
    select history_contents.*, identity, family, id as run_id, keep,
           run in (select run from scanned where run is not null) as is_scanned
    from sessions join history_contents using (run) join history_runs using (run)
    join runs on runs.key = run
    where family in (select family from sessions group by family having count(*) > 1)
    and (:keys is null or run in (select value from json_each(:keys))) order by family
"""
# The runs that do not simply count whole. One without a rank counts for nothing.
_RELATIVES = """
    create temp table relatives (
        run integer primary key, session integer, superseded_by text,
        family text, rank integer, adds_review integer, adds_requests integer
    )
"""
# With `min`, SQLite takes the other columns from the row of the first rank.
_SHARED_ROWS = """
    create temp table shared_{table} as
    select own.*, session, min(rank) as rank
    from relatives cross join history_{table} as own using (run)
    where rank is not null and (run = session or {added}) group by family, key order by step
"""
# The figures of the sessions that share rows, from the rows that count for them.
_SHARED_RUNS = f"""
    create temp table shared_runs as
    select * from history_runs where run in (select session from relatives where rank is not null);
    create index shared_runs_by_run on shared_runs (run);
    update shared_runs set (turns, steps, tool_calls, tool_errors, seconds) = (
        select count(*), total(steps), total(tool_calls),
               iif(shared_runs.tool_errors is null, null, total(tool_errors)),
               iif(shared_runs.seconds is null, null, round(max(ended_at) - min(started_at), 3))
        from shared_turns where session = shared_runs.run
    ), (input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd) = (
        select iif(count(*), sum(input_tokens), 0), iif(count(*), sum(output_tokens), 0),
               sum(cache_read_tokens), sum(cache_write_tokens),
               iif(count(*), round(sum(cost_usd), 6), 0 * shared_runs.cost_usd)
        from shared_requests where session = shared_runs.run
    ), (incident_count, incidents) = (
        select total(count), json_group_object(kind, count) from (
            select kind, count(*) as count from shared_incidents
            where session = shared_runs.run group by kind
        )
    ), incidents_by = (
        select json_group_object(found_by, count) from (
            select found_by, count(*) as count from shared_incidents
            where session = shared_runs.run group by found_by
        )
    ), risk_count = (select count(*) from shared_risks where session = shared_runs.run);
    update shared_runs set incident_cost = (
        select json_object(
            'cost_usd', min(iif(losses, cost_usd, 0.0), shared_runs.cost_usd),
            'cost_estimated', cost_estimated, 'lower_bound', lower_bound
        ) from (
            select count(*) as losses, {AMOUNT} from shared_losses
            where session = shared_runs.run and source = 'incidents'
        )
    )
"""


class Member(Struct, dict=True):
    """A run whose family has other runs."""

    run: int  # its key, which is higher the later it was first stored
    run_id: str
    family: str
    identity: str | None
    is_scanned: bool
    keep: Keep
    facts_version: int
    has_totals: bool  # its usage is a running total, and not that of single requests
    steps: bytes  # this and the next are packed keys
    reviews: bytes

    @cached_property
    def step_keys(self) -> set[int]:
        return set(array("q", self.steps)) - {COPIED}


class Share(NamedTuple):
    """What a member counts for."""

    member: Member
    main: Member  # of the session that it counts for
    new_steps: set[int]  # the numbers of those that no run of an earlier rank holds

    @property
    def is_main(self) -> bool:
        return self.member is self.main

    @property
    def adds_review(self) -> bool:
        return not set(array("q", self.member.reviews)) <= set(array("q", self.main.reviews))

    @property
    def counts(self) -> bool:
        return self.is_main or self.adds_review or bool(self.new_steps)

    def row(self, rank: int) -> tuple[object, ...]:
        """Of `relatives`."""
        return (
            self.member.run,
            self.main.run,
            None if self.is_main or self.adds_review else self.main.run_id,
            self.member.family,
            rank if self.counts else None,
            self.adds_review,
            not (self.member.has_totals or self.main.has_totals),
        )


class Families:
    """Makes the temporary tables that say what counts for which session."""

    def __init__(self, tables: DerivedTables) -> None:
        self._tables, self._db = tables, tables.db
        self.shares: dict[int, Share] = {}  # by run

    def add_relatives(self) -> None:
        self._db.execute(_RELATIVES)
        members = self._tables.read(Member, _MEMBERS, {"keys": self._tables.keys})
        for _, family in groupby(members, key=lambda member: member.family):
            found = _shares(list(family))
            is_shared = sum(share.counts for share in found) > 1
            for rank, share in enumerate(found):
                if is_shared or not share.is_main:
                    self.shares[share.member.run] = share
                    self._db.execute(
                        "insert into relatives values (?, ?, ?, ?, ?, ?, ?)", share.row(rank)
                    )

    def add_shared_rows(self) -> None:
        self._tables.define("is_new", lambda run, step: step in self.shares[run].new_steps)
        for table in SHARED:
            added = "adds_requests and" if table == "requests" else "adds_review or"
            self._db.execute(_SHARED_ROWS.format(table=table, added=f"{added} is_new(run, step)"))
            self._db.execute(f"create index shared_{table}_by_session on shared_{table} (session)")
        for statement in _SHARED_RUNS.split(";"):
            self._db.execute(statement)


def _shares(family: Sequence[Member]) -> list[Share]:
    """In the order of rank: the main runs, then the other runs of their sessions."""
    found: list[Share] = []
    others: list[tuple[Member, Member]] = []
    held = {COPIED}
    for first, *rest in _sessions(family):
        main = first
        if found and not first.is_scanned and first.step_keys <= held:  # a copy, such as an export
            main = max(
                (each.main for each in found), key=lambda m: len(m.step_keys & first.step_keys)
            )
            others.append((first, main))
        else:
            found.append(_share(first, main, held))
        others += [(member, main) for member in rest]
    return found + [_share(member, main, held) for member, main in others]


def _share(member: Member, main: Member, held: set[int]) -> Share:
    """Adds the member's steps to `held`."""
    new = {number for number, key in enumerate(array("q", member.steps), 1) if key not in held}
    held |= member.step_keys
    return Share(member, main, new)


def _sessions(family: Sequence[Member]) -> Iterator[list[Member]]:
    """Each session's runs, the best first. Scanned sessions lead, and those of no identity trail.

    What was stored first wins a tie, so that importing a file again changes nothing.
    """
    sessions = defaultdict(list)
    for member in sorted(family, key=lambda each: each.run):
        sessions[member.identity or member.run].append(member)
    holders: Counter[int] = Counter()
    for runs in sessions.values():
        if runs[0].identity:
            holders.update(set().union(*(each.step_keys for each in runs)))
    shared = {key for key, count in holders.items() if count > 1}

    def merit(member: Member) -> tuple[int, ...]:
        # A fork's whole file is no further on than its own part, though it has more steps.
        length = len(member.step_keys - shared), member.is_scanned, len(member.step_keys)
        return *length, bool(member.reviews), member.facts_version, list(Keep).index(member.keep)

    def precedence(runs: list[Member]) -> tuple[bool, int]:
        if runs[0].identity:
            return True, any(each.is_scanned for each in runs)
        return False, len(runs[0].step_keys)

    for runs in sorted(sessions.values(), key=precedence, reverse=True):
        yield sorted(runs, key=merit, reverse=True)
