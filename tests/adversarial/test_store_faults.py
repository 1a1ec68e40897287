"""A run is there whole or not at all, whatever happens to the process or the disk."""

import multiprocessing
import os
import random
import resource
import shutil
import signal
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from rundebug.core.errors import StoreError
from rundebug.core.model import Run
from rundebug.core.store import FromFile, NewRecords, Store, saving
from rundebug.workbench import Workbench
from support.stored import HEADER, files_in, put, said, steps_of, tamper

STEPS = 300
fork = multiprocessing.get_context("fork")


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "home")


def long_run(name, size=10_000):
    """Larger than SQLite's cache, so that it reaches the disk before it is committed."""
    return (said(number, f"{name} " + "x" * size) for number in range(1, STEPS + 1))


def assert_whole(store):
    assert store.verify() == []
    assert {len(store.load(run_id).steps) for run_id in store.ids()} <= {STEPS}


def every_use(store):
    return [
        store.ids,
        store.verify,
        lambda: store.resolve("last"),
        lambda: store.imported("f"),
        lambda: put(store, "g", steps_of("b")),
        lambda: store.delete(["abcdabcd"]),
    ]


def test_a_kill_at_any_moment_leaves_only_whole_runs(store):
    def import_for_ever(name):
        for number in range(1_000):
            put(store, f"{name} {number}", long_run(f"{name} {number}"))

    moments = random.Random(1)
    for attempt in range(10):
        child = fork.Process(target=import_for_ever, args=[attempt])
        child.start()
        time.sleep(moments.uniform(0, 0.01 * attempt))
        child.kill()
        child.join()
        assert child.exitcode == -signal.SIGKILL
        assert_whole(store)
    assert put(store, "after", long_run("after")) == store.ids()[-1:]


def test_a_kill_before_the_commit_leaves_the_earlier_runs(store):
    def die_at_the_end():
        yield from long_run("killed")
        os.kill(os.getpid(), signal.SIGKILL)

    before = put(store, "f", long_run("kept"))
    child = fork.Process(target=put, args=[store, "g", die_at_the_end()])
    child.start()
    child.join()
    assert b"killed" in files_in(store.path.parent)["rundebug.db-wal"]
    assert store.ids() == before
    assert_whole(store)


@contextmanager
def room_for(size):
    """The kernel refuses to let a file grow past `size`, as a full disk does."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("room", [0, 5_000, 40_000, 1_000_000])
@pytest.mark.parametrize("fresh", [True, False])
def test_a_full_disk_is_named_and_loses_nothing(store, room, fresh):
    before = [] if fresh else put(store, "f", long_run("kept", size=10))
    with pytest.raises(StoreError, match=r"disk (is|may be) full"), room_for(room):
        put(store, "g", long_run("too much"))
    assert store.ids() == before
    put(store, "g", long_run("now there is room", size=10))
    assert_whole(store)


@pytest.mark.parametrize("same_file", [False, True])
@pytest.mark.parametrize("fresh", [True, False])
def test_eight_importers_at_once_beside_a_reader(store, same_file, fresh):
    def importer(name):
        start.wait()
        put(store, name, long_run(name, size=100))

    before = [] if fresh else put(store, "first", long_run("first", size=10))
    start = fork.Barrier(9)
    names = ["same"] * 8 if same_file else list("abcdefgh")
    children = [fork.Process(target=importer, args=[name]) for name in names]
    for child in children:
        child.start()
    start.wait()
    while any(child.is_alive() for child in children):
        assert_whole(store)
    assert [child.exitcode for child in children] == [0] * 8
    assert len(store.ids()) == len(before) + len(set(names))
    assert_whole(store)


def test_threads_share_one_store(store):
    def work(name):
        [run_id] = put(store, name, steps_of(name))
        return store.load(run_id).steps[0].quote

    with ThreadPoolExecutor(8) as pool:
        assert "".join(pool.map(work, "abcdefghijklmnop")) == "abcdefghijklmnop"


def test_a_reader_does_not_wait_for_an_import_and_a_writer_gives_up_in_the_end(store):
    before = put(store, "f", steps_of("a"))
    with store.database.writing() as db:
        unfinished = NewRecords.of(Run("", "", HEADER, tuple(long_run("unfinished"))))
        saving.save(db, FromFile("g"), [unfinished])
        assert store.ids() == before
        assert [run.run_id for run in Workbench(store.path.parent).summaries()] == before
        with pytest.raises(StoreError, match="kept busy"), store.database.writing(0.05):
            pass


def test_a_newer_store_is_refused_and_untouched(store):
    put(store, "f", steps_of("a"))
    tamper(store, "pragma user_version = 999")
    before = files_in(store.path.parent)
    for use in every_use(store):
        with pytest.raises(StoreError, match="newer rundebug"):
            use()
    assert files_in(store.path.parent) == before


def test_a_newer_store_is_untouched_even_where_a_crash_left_its_journal(store, tmp_path):
    put(store, "f", steps_of("a"))
    with closing(sqlite3.connect(store.path)) as newer:
        newer.execute("pragma user_version = 999")
        crashed = shutil.copytree(store.path.parent, tmp_path / "crashed")
    before = files_in(crashed)
    for use in every_use(Store(crashed)):
        with pytest.raises(StoreError, match="newer rundebug"):
            use()
    for name in ("rundebug.db", "rundebug.db-wal"):
        assert files_in(crashed)[name] == before[name]


def test_another_programs_database_is_refused_and_untouched(store):
    store.path.parent.mkdir()
    tamper(store, "create table theirs (x)")
    before = files_in(store.path.parent)
    for use in every_use(store):
        with pytest.raises(StoreError, match="another program's"):
            use()
    assert files_in(store.path.parent) == before


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 999, lambda data: data[:5_000]])
def test_a_corrupt_store_gets_a_clear_message_and_is_not_replaced(store, damage):
    put(store, "f", steps_of("a"))
    store.path.write_bytes(damage(store.path.read_bytes()))
    before = store.path.read_bytes()
    for use in every_use(store):
        with pytest.raises(StoreError, match="is damaged"):
            use()
    assert store.path.read_bytes() == before


def test_damage_anywhere_is_a_store_error_that_quotes_nothing(store):
    [run_id] = put(store, "f", steps_of(*["private words"] * 40))
    sound, chance, messages = store.path.read_bytes(), random.Random(2), set()
    used = [at for at, byte in enumerate(sound) if byte]
    for _ in range(60):
        damaged = bytearray(sound)
        for at in chance.sample(used, chance.choice([1, 3, 30])):
            damaged[at] = chance.randrange(256)
        store.path.write_bytes(damaged)
        for use in [lambda: store.load(run_id, text=True), *every_use(store)]:
            try:
                use()
            except StoreError as error:
                messages.add(str(error))
    assert any("damaged" in message for message in messages)
    assert not any("private" in message or "\n" in message for message in messages)


def as_an_ordinary_user(work):
    """File modes do not stop root, so under root a child takes the id of `nobody`."""

    def run():
        if os.getuid() == 0:
            os.setuid(65534)
        with tempfile.TemporaryDirectory() as folder:
            work(Store(Path(folder, "home")))

    with tempfile.TemporaryDirectory() as folder:
        put(Store(Path(folder)), "f", steps_of("a"))  # the child may be unable to import modules
    child = fork.Process(target=run)
    child.start()
    child.join()
    assert child.exitcode == 0


@pytest.mark.parametrize(
    ("file_mode", "folder_mode"), [(0o400, 0o700), (0o400, 0o500), (0o600, 0o500)]
)
def test_a_read_only_store_is_read_and_left_as_it_was(file_mode, folder_mode):
    def work(store):
        [run_id], home = put(store, "f", steps_of("a")), store.path.parent
        before = files_in(home)
        store.path.chmod(file_mode)
        home.chmod(folder_mode)
        assert store.load(run_id).steps[0].quote == "a"
        assert [run.run_id for run in Workbench(home).summaries()] == [run_id]
        with pytest.raises(StoreError, match="read-only"):
            put(store, "g", steps_of("b"))
        assert files_in(home) == before
        home.chmod(0o700)
        store.path.chmod(0o600)
        assert put(store, "g", steps_of("b"))

    as_an_ordinary_user(work)


def test_a_journal_left_from_read_only_days_blocks_no_import():
    def work(store):
        put(store, "f", steps_of("a"))
        store.path.chmod(0o400)
        tamper(store, "select * from runs")
        assert len(files_in(store.path.parent)) == 3
        store.path.chmod(0o600)
        assert put(store, "g", steps_of("b"))

    as_an_ordinary_user(work)


def test_a_home_that_is_a_file_is_named(tmp_path):
    (tmp_path / "home").touch()
    for use in every_use(Store(tmp_path / "home")):
        with pytest.raises(StoreError, match="Not a directory"):
            use()
