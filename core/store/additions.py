"""Reviews, experiments and dismissals, which are added to a run and are in no digest.

Each is stored with the keys of the steps that it names, and loaded with the numbers that those
steps have now. A review belongs to the session, so every import of that session shows it. A
dismissal also holds for the session's forks and exports, which have copies of its turns.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from sqlite3 import Connection

import msgspec
from msgspec.structs import replace

from ..model import Experiment, Redacted, Review, ReviewedIncident, Run
from . import records
from .database import column_of, value_of
from .derived import write_rows

Numbers = Mapping[int, int]  # a step's number now, by the number that it had

_TABLES: dict[str, type[Review | Experiment]] = {"reviews": Review, "experiments": Experiment}
_NAMED_STEPS = re.compile(r"\b[Ss]teps? \d+(?:(?:, | and | to |-)\d+\b(?! more))*")


def add(
    db: Connection, key: int, run: Run, addition: Review | Experiment, row: int | None = None
) -> None:
    """`run` is the run as the addition's maker saw it. The stored one may have grown since."""
    if isinstance(addition, Review):
        table, named = "reviews", {*range(addition.first, addition.last + 1)}
        causes = (each.cause for each in addition.incidents if each.cause)
        for each in (*addition.incidents, *addition.risks, *causes):
            named |= {each.step, each.reaction or each.step, *_steps_in(each.statement)}
    else:
        table = "experiments"
        named = {addition.first_bad or 0, *addition.cleared, *_steps_in(addition.statement)}
    keys = {number: step for number, step in enumerate(run.step_keys, 1) if number in named}
    values = [row, key, msgspec.json.encode(addition).decode(), msgspec.json.encode(keys).decode()]
    db.execute(f"replace into {table} (key, run, record, steps) values (?, ?, ?, ?)", values)


def dismiss(
    db: Connection, key: int, run: Run, steps: Iterable[int], risk: str | None, undo: bool
) -> None:
    """Each run of the family gets a row, so that it stays when one of them is deleted."""
    query = """
        insert into dismissals (run, step, risk, undone) select run, ?2, ?3, ?4 from sessions
        where run = ?1 or family = (select family from sessions where run = ?1)
    """
    db.executemany(query, [(key, run.step_keys[step - 1], risk, undo) for step in steps])


def with_dismissals(db: Connection, key: int, run: Run) -> Run:
    query = "select key, step, risk, undone from family_dismissals where run = ? order by key"
    if not (rows := db.execute(query, [key]).fetchall()):
        return run
    steps = list(run.steps)
    for _, step_key, risk, undone in rows:
        if number := run.numbers_by_key.get(step_key):
            step = steps[number - 1]
            kinds = {*step.dismissed_risks} - {risk} | (set() if undone else {risk})
            change = {"dismissed_risks": (*sorted(kinds),)} if risk else {"dismissed": not undone}
            steps[number - 1] = replace(step, **change)
    return replace(run, steps=tuple(steps), last_dismissal=rows[-1][0])


def replace_all(db: Connection, key: int, run: Run) -> None:
    drop_derived(db, key)
    for table in _TABLES:
        db.execute(f"delete from {table} where run = ?", [key])
    for review in run.reviews:
        add(db, key, run, review)
    for experiment in run.experiments:
        add(db, key, run, experiment)


def drop_derived(db: Connection, key: int) -> None:
    """Each run that shows this one's reviews has their words in its derived rows."""
    query = "select distinct run from session_reviews where owner = ?"
    for showing in column_of(db, query, key):
        write_rows(db, showing, None)


def move(db: Connection, table: str, old: int, new: int) -> None:
    """Give one run's additions to another, but for those that cannot be read."""
    for row, stored in list(_rows(db, table, old)):
        if stored:
            db.execute(f"update {table} set run = ? where key = ?", [new, row])


def hand_on_reviews(db: Connection, key: int) -> None:
    """An earlier state leaves its session's run the part of each review that it shows."""
    later = value_of(db, "select earlier_state_of from runs where key = ?", key)
    if later and (run := records.read(db, later)):
        for row, review in _borrowed(db, key, run).items():
            add(db, later, run, review, row)


def are_readable(db: Connection, key: int) -> bool:
    return all(stored for table in _TABLES for _, stored in _rows(db, table, key))


def with_own(db: Connection, key: int, run: Run) -> Run:
    """The run with the additions that were made to it."""
    found = [each for table in _TABLES for _, each in _own(db, table, key, run)]
    reviews = tuple(each for each in found if isinstance(each, Review))
    experiments = tuple(each for each in found if isinstance(each, Experiment))
    return replace(run, reviews=reviews, experiments=experiments)


def with_all(db: Connection, key: int, run: Run) -> Run:
    """Also with the reviews of its session's other runs, the oldest first."""
    run = with_own(db, key, run)
    query = "select distinct owner from session_reviews where run = ? and owner != run"
    if not (others := column_of(db, query, key)):
        return run
    found = dict(_own(db, "reviews", key, run))
    for other in others:
        found |= _borrowed(db, other, run)
    reviews = (each for _, each in sorted(found.items()) if isinstance(each, Review))
    return replace(run, reviews=tuple(reviews))


def _borrowed(db: Connection, key: int, run: Run) -> dict[int, Review]:
    """Another run's reviews, with no more text than this run keeps."""
    from ..ingest.withheld import at_level, without_newly_hidden

    if not (owner := records.read(db, key)):
        return {}
    rows = {row: each for row, each in _own(db, "reviews", key, owner) if isinstance(each, Review)}
    owner = at_level(replace(owner, reviews=tuple(rows.values())), run.header.keep)
    reviews = without_newly_hidden(owner, run).reviews
    steps = dict(zip(run.step_keys, run.steps, strict=True))
    pairs = zip(owner.steps, map(steps.get, owner.step_keys), strict=True)
    numbers = {
        was.number: now.number for was, now in pairs if now and now.facts.size == was.facts.size
    }
    return {row: _review(each, numbers) for row, each in zip(rows, reviews, strict=True)}


def _own(
    db: Connection, table: str, key: int, run: Run
) -> Iterator[tuple[int, Review | Experiment]]:
    for row, stored in _rows(db, table, key):
        if stored:
            addition, keys = stored
            now = run.numbers_by_key
            numbers = {number: now[step] for number, step in keys.items() if step in now}
            if isinstance(addition, Review):
                yield row, _review(addition, numbers)
            elif len(numbers) == len(keys):  # without one of its edits, it proves nothing
                yield row, _experiment(addition, numbers)


def _rows(
    db: Connection, table: str, key: int
) -> Iterator[tuple[int, tuple[Review | Experiment, dict[int, str]] | None]]:
    query = f"select key, cast(record as blob), cast(steps as blob) from {table} where run = ?"
    for row, record, steps in db.execute(f"{query} order by key", [key]):
        try:
            addition = msgspec.json.decode(record, type=_TABLES[table])
            yield row, (addition, msgspec.json.decode(steps, type=dict[int, str]))
        except (msgspec.DecodeError, ValueError):
            yield row, None


def _review(review: Review, numbers: Numbers) -> Review:
    def renumbered(each: ReviewedIncident) -> ReviewedIncident | None:
        if each.step not in numbers:
            return None
        reaction, statement = numbers.get(each.reaction or 0), _statement(each.statement, numbers)
        return replace(each, step=numbers[each.step], reaction=reaction, statement=statement)

    read = [now for was, now in numbers.items() if review.first <= was <= review.last]
    return replace(review.mapped(renumbered), first=min(read, default=1), last=max(read, default=0))


def _experiment(experiment: Experiment, numbers: Numbers) -> Experiment:
    return replace(
        experiment,
        statement=_statement(experiment.statement, numbers),
        first_bad=numbers.get(experiment.first_bad or 0),
        cleared=tuple(numbers[step] for step in experiment.cleared if step in numbers),
    )


def _steps_in(statement: str) -> Iterator[int]:
    return map(int, re.findall(r"\d{1,9}", " ".join(_NAMED_STEPS.findall(statement))))


def _statement(statement: Redacted, numbers: Numbers) -> Redacted:
    def renumbered(named: re.Match[str]) -> str:
        return re.sub(r"\d{1,9}", lambda was: str(numbers.get(int(was[0]), was[0])), named[0])

    return Redacted(_NAMED_STEPS.sub(renumbered, statement))
