"""The schema, as migrations. Add new ones at the end; never edit a released one."""

from collections.abc import Iterator

_INITIAL = """
create table runs (
    key integer primary key,
    id text unique,
    digest text,
    steps integer,
    settled integer,     -- how many of the steps are final; the rest are provisional
    chain blob,          -- the digest of those, from which a run can grow
    stored_at real,
    recency integer,     -- `last` is the run with the highest
    fingerprint text,    -- the private digest of the input and the options
    position integer,    -- this run's place among the runs of that input
    siblings integer,    -- how many runs that input holds
    unique (fingerprint, position)
);
create index runs_by_recency on runs (recency);
create table headers (
    run integer primary key references runs on delete cascade,
    record text not null
);
create table steps (
    run integer not null references runs on delete cascade,
    number integer not null,
    record text not null,
    primary key (run, number)
);
create table bodies (
    run integer not null references runs on delete cascade,
    number integer not null,
    record text not null,
    primary key (run, number)
);
create table experiments (
    key integer primary key,
    run integer not null references runs on delete cascade,
    record text not null
);
create index experiments_by_run on experiments (run);
create table memos (
    run integer primary key references runs on delete cascade,
    record text not null
);
create table tombstones (id text primary key, deleted_at real not null);
"""

_SESSIONS = """
create table sessions (
    run integer primary key references runs on delete cascade,
    identity text,
    project_key text,
    project text,
    folder text,
    title text
);
create index sessions_by_identity on sessions (identity);
create table scanned (   -- the sessions that a scan has read
    identity text primary key,
    stamp text not null, -- a digest of the state of its files, and of the options
    run integer references runs on delete cascade,
    fault text           -- why it could not be read
);
create index scanned_by_run on scanned (run);
create table deleted_sessions (identity text primary key, id text not null);
create table file_notes (key blob primary key, note blob not null) without rowid;
create table reviews (
    key integer primary key,
    run integer not null references runs on delete cascade,
    record text not null
);
create index reviews_by_run on reviews (run);
alter table memos add column occurrences text;
drop table if exists _sqlite_migrations;
"""

_FAMILIES = """
alter table sessions add column family text;
alter table sessions add column branches text;
alter table sessions add column subfolders integer not null default 0;
update sessions set family = identity;
create index sessions_by_family on sessions (family);
create table secret (
    key blob not null    -- of this store's keyed digests
);
insert into secret values (randomblob(32));
drop table memos;
delete from file_notes;
alter table runs add column active_at real;
alter table runs add column earlier_state_of integer references runs on delete cascade;
create index runs_by_later_state on runs (earlier_state_of);
alter table scanned add column setting text;
alter table reviews add column steps text;
alter table experiments add column steps text;
create view session_reviews as
    select own.run, reviews.run as owner from sessions as own
    join sessions as other on other.run = own.run or other.identity = own.identity
    join reviews on reviews.run = other.run;
create table unidentified (  -- the runs that were stored before sessions were
    run integer primary key references runs on delete cascade,
    format text,
    began real
);
create index unidentified_by_start on unidentified (format, began);
create table changes (       -- what a step did to a file, where its lines are known
    key integer primary key,
    run integer not null references runs on delete cascade,
    step text not null,      -- its key
    position integer not null,  -- among the changes in the step's facts
    path text not null,
    time real,
    overwrites integer not null,
    unique (run, step, position)
);
create table changed_lines (
    change integer not null references changes on delete cascade,
    added integer not null,  -- or else removed
    position integer not null,  -- among those. Blank lines have none, and hidden ones no row
    digest integer not null,
    primary key (change, added, position)
) without rowid;
create index changed_lines_by_digest on changed_lines (digest);
create table dismissals (    -- the latest row of a step counts, for every run of its family
    key integer primary key autoincrement,
    run integer not null references runs on delete cascade,
    step text not null,      -- the key of the step that opens the turn, or that the risk cites
    risk text,               -- its kind, or null for the turn's incident
    undone integer not null
);
create index dismissals_by_run on dismissals (run);
create view family_dismissals as
    select own.run, key, step, risk, undone from sessions as own
    join sessions as other on other.run = own.run or other.family = own.family
    join dismissals on dismissals.run = other.run;
"""

_MIGRATIONS = (_INITIAL, _SESSIONS, _FAMILIES)
SCHEMA_VERSION = len(_MIGRATIONS)


def statements_after(version: int) -> Iterator[str]:
    """One at a time, since running them as a script would commit the open transaction."""
    for script in _MIGRATIONS[version:]:
        yield from filter(str.strip, script.split(";\n"))
