import os
import re
import sqlite3
import stat
import tracemalloc
from contextlib import closing

import pytest
from msgspec.structs import replace

from rundebug.core.errors import StoreError
from rundebug.core.model import Experiment, Keep
from rundebug.core.store import Store, migrations
from rundebug.workbench import Workbench
from support import DATA
from support.stored import HEADER, add_experiment, append, files_in, put, said, steps_of, tamper


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "data" / "home")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_run_comes_back_as_it_went_in_with_bodies_only_on_request(store):
    steps = steps_of("één", "two\x00")
    [run_id] = put(store, "f", steps)
    assert store.load(run_id, text=True).steps == tuple(steps)
    assert store.load(run_id).steps == tuple(replace(step, body=None) for step in steps)
    assert store.load(run_id).header == HEADER


def test_reading_creates_nothing(store):
    assert (store.ids(), store.imported("f"), store.verify(), store.size()) == ([], [], [], 0)
    for ask in (lambda: store.resolve("last"), lambda: store.load("abcdef12")):
        with pytest.raises(StoreError):
            ask()
    store.delete([])
    assert not store.path.parent.parent.exists()


@pytest.mark.parametrize("umask", [0o000, 0o022, 0o277])
def test_folders_and_files_are_private_whatever_the_umask(store, umask):
    before = os.umask(umask)
    try:
        put(store, "f", steps_of("a"))
        with store.database.writing():
            modes = {path.name: mode(path) for path in store.path.parent.iterdir()}
    finally:
        os.umask(before)
    assert modes == {f"rundebug.db{suffix}": 0o600 for suffix in ("", "-wal", "-shm")}
    assert mode(store.path.parent) == mode(store.path.parent.parent) == 0o700


def test_a_folder_that_was_there_and_the_files_in_it_are_left_alone(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "theirs.db").write_bytes(b"theirs")
    store = Store(tmp_path)
    store.delete(put(store, "f", steps_of("a")))
    assert mode(tmp_path) == 0o755
    assert files_in(tmp_path).keys() == {"theirs.db", "rundebug.db"}
    assert (tmp_path / "theirs.db").read_bytes() == b"theirs"


def test_a_home_with_url_characters_in_its_name_works(tmp_path):
    store = Store(tmp_path / "a b?mode=ro#%41")
    assert put(store, "f", steps_of("a")) == store.ids()
    assert store.path.exists()


def test_an_id_follows_the_redacted_content_and_not_the_fingerprint(store, tmp_path):
    elsewhere = Store(tmp_path / "elsewhere")
    assert put(store, "mine", steps_of("a")) == put(elsewhere, "yours", steps_of("a"))
    assert put(store, "b", steps_of("b")) != put(elsewhere, "b", steps_of("c"))


def test_two_inputs_with_the_same_redacted_content_are_two_runs(store):
    [first], [second] = put(store, "f", steps_of("a")), put(store, "g", steps_of("a"))
    assert first != second
    assert store.load(first).digest == store.load(second).digest


def test_an_id_is_short_and_never_looks_like_a_number(store):
    for run_id in put(store, "f", *(steps_of(str(n)) for n in range(100))):
        assert re.fullmatch("[a-f][0-9a-f]{7}", run_id)
        assert not re.search("[0-9]{4}", run_id)


def test_importing_again_changes_nothing_but_what_is_last(store):
    first = put(store, "f", steps_of("a"), steps_of("b"))
    [other] = put(store, "g", steps_of("c"))
    assert store.resolve("last") == other
    assert store.imported("f") == first
    assert store.ids() == [other, *first]
    before = files_in(store.path.parent)
    assert store.imported("f") == first
    assert files_in(store.path.parent) == before


def test_a_prefix_must_be_unique_and_is_no_pattern(store):
    ids = put(store, "f", *(steps_of(str(n)) for n in range(30)))
    assert store.resolve(ids[0][:6]) == ids[0]
    with pytest.raises(StoreError, match="Give more of the id"):
        store.resolve(max("abcdef", key=[run_id[0] for run_id in ids].count))
    for ref in ("", "*", "%", "' or 1 --", "\udcff"):
        with pytest.raises(StoreError, match="No stored run has that id"):
            store.resolve(ref)


def test_an_import_that_fails_part_way_stores_none_of_its_runs(store):
    def broken():
        yield said(1, "half")
        raise OSError("the source went away")

    before = put(store, "f", steps_of("a"))
    with pytest.raises(OSError, match="the source went away"):
        put(store, "g", steps_of("whole"), broken())
    assert (store.ids(), store.imported("g")) == (before, [])


def test_memory_does_not_grow_with_the_text_of_a_run(store):
    put(store, "warm", steps_of("a"))
    tracemalloc.start()
    [run_id] = put(store, "f", (said(n, "x" * 100_000) for n in range(1, 101)))
    assert len(store.load(run_id).steps) == 100
    assert store.verify() == []
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < store.size() / 5


def test_a_growing_run_keeps_its_id_and_ends_with_the_digest_of_the_whole(store):
    steps = steps_of("a", "b", "c")
    run_id = append(store, None, steps[:1], HEADER, provisional=[said(2, "in flight")])
    assert store.load(run_id).steps[1].quote == "in flight"
    assert store.verify() == []
    [whole] = put(store, "f", steps)
    assert append(store, run_id, steps[1:], HEADER) == run_id
    assert store.load(run_id, text=True).steps == tuple(steps)
    assert store.load(run_id).digest == store.load(whole).digest
    assert store.resolve("last") == whole


def test_experiments_are_added_in_order_and_leave_the_digest_alone(store):
    [run_id] = put(store, "f", steps_of("a"))
    experiments = (Experiment("make", "first"), Experiment("make", "second", first_bad=1))
    for experiment in experiments:
        add_experiment(store, run_id, experiment)
    assert store.load(run_id).experiments == experiments
    assert store.verify() == []


@pytest.mark.parametrize(
    "change",
    [
        "update steps set record = replace(record, 'target', 'forged')",
        "update bodies set record = replace(record, 'target', 'forged')",
        "update steps set record = 'not json' where record like '%target%'",
        "delete from steps where record like '%target%'",
        "delete from bodies where record like '%target%'",
        f"update headers set record = replace(record, '{Keep.FULL}', 'evidence') where run = 2",
    ],
)
def test_verify_names_only_the_run_that_was_altered(store, change):
    _, target = put(store, "f", steps_of("a"), steps_of("b", "target"))
    tamper(store, change)
    assert store.verify() == [target]


def test_a_run_with_steps_missing_is_refused_and_can_be_deleted(store):
    [run_id] = put(store, "f", steps_of("a", "b"))
    tamper(store, "delete from steps where number = 2")
    with pytest.raises(StoreError, match=f"Run {run_id} is damaged"):
        store.load(run_id)
    store.delete([run_id])
    assert store.ids() == []


def test_nothing_of_a_deleted_run_is_left_even_in_a_journal_that_stays_open(store):
    put(store, "kept", steps_of("a"))
    with closing(sqlite3.connect(store.path)) as bystander:
        bystander.execute("select * from runs").fetchall()
        run_id = None
        for number in range(1, 40):  # interleaved, so that its rows share pages with others
            run_id = append(store, run_id, [said(number, "doomed " * 30 * number)], HEADER)
            put(store, f"kept {number}", steps_of("spared"))
        add_experiment(store, run_id, Experiment("doomed", "doomed"))
        assert Workbench(store.path.parent).summaries()
        digest = store.load(run_id).digest
        assert b"doomed" in files_in(store.path.parent)["rundebug.db-wal"]
        store.delete([run_id])
        left = b"".join(files_in(store.path.parent).values())
    assert b"doomed" not in left
    assert digest.encode() not in left
    assert (len(store.ids()), store.verify()) == (40, [])


def test_a_deleted_run_says_so_until_it_is_imported_again(store):
    [run_id] = put(store, "private-fingerprint", steps_of("a"))
    store.delete([run_id])
    assert b"private-fingerprint" not in store.path.read_bytes()
    for ask in (store.resolve, store.load, lambda id_: append(store, id_, [], HEADER)):
        with pytest.raises(StoreError, match=f"Run {run_id} was deleted"):
            ask(run_id)
    assert store.imported("private-fingerprint") == []
    assert put(store, "private-fingerprint", steps_of("a")) == [store.resolve(run_id)]


def test_importing_again_brings_back_only_the_deleted_run_of_a_file(store):
    runs = [steps_of("a"), steps_of("b"), steps_of("c")]
    ids = put(store, "f", *runs)
    store.delete(ids[1:2])
    assert store.imported("f") == []
    assert put(store, "f", *runs) == ids == store.ids() == store.imported("f")


def test_deleting_is_all_or_nothing(store):
    ids = put(store, "f", steps_of("a"))
    with pytest.raises(StoreError):
        store.delete([*ids, "abcdabcd"])
    assert store.ids() == ids


def test_the_first_migration_still_gives_the_released_schema():
    def columns(db):
        query = "select m.name, c.name from sqlite_master m, pragma_table_info(m.name) c"
        return {row for row in db.execute(query) if not row[0].startswith("_")}

    released = DATA / "stores" / "0.1.0" / "rundebug.db"
    with (
        closing(sqlite3.connect(":memory:")) as new,
        closing(sqlite3.connect(f"{released.as_uri()}?immutable=1", uri=True)) as old,
    ):
        new.executescript(migrations._MIGRATIONS[0])
        assert columns(new) == columns(old)
