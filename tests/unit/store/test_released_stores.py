"""Every store that a release has made must open whole."""

import json
import multiprocessing
import runpy
import shutil

import pytest

from rundebug import __version__
from rundebug.core.errors import StoreError
from rundebug.core.store import database
from support import DATA

STORES = DATA / "stores"
RELEASES = sorted(path.parent.name for path in STORES.glob("*/expected.json"))

describe = runpy.run_path(str(STORES / "make_store.py"))["describe"]


def test_this_version_has_left_a_store():
    assert __version__ in RELEASES


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_store_opens_whole(cli, workbench, tmp_path, release):
    shutil.copytree(STORES / release, workbench.home)
    expected = json.loads((STORES / release / "expected.json").read_text())
    runs = [workbench.store.load(run_id, text=True) for run_id in workbench.store.ids()]
    assert {run.id: describe(run) for run in runs} == expected["runs"]
    assert workbench.store.verify() == []
    known = workbench.store.scanned.known().values()
    assert {each.run_id for each in known if each.run_id} == set(expected.get("scanned", ()))
    assert workbench.settings.lanes.sandbox
    assert "was deleted" in cli("explain", expected["deleted"]).stderr
    assert len(cli("list", "--json").stdout.splitlines()) == len(runs)
    for run in runs:
        assert cli("export", run.id, "--out", tmp_path / "report.md").exit_code == 0


def test_several_processes_migrate_one_store_at_once(workbench):
    def read():
        start.wait()
        assert workbench.store.verify() == []
        assert workbench.store.scanned.known() == {}

    shutil.copytree(STORES / "0.1.0", workbench.home)
    fork = multiprocessing.get_context("fork")
    start = fork.Barrier(6)
    children = [fork.Process(target=read) for _ in range(6)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * 6


def test_an_older_store_that_is_read_only_can_be_read(cli, workbench, monkeypatch):
    shutil.copytree(STORES / "0.1.0", workbench.home)
    before, connect = workbench.store.path.read_bytes(), database._connect
    # File modes do not stop root, so the connection is what is read-only.
    monkeypatch.setattr(database, "_connect", lambda path, mode: connect(path, "ro"))
    assert len(cli("list", "--json").stdout.splitlines()) == 4
    assert cli("explain", "last").exit_code == cli("status", "--verify").exit_code == 0
    with pytest.raises(StoreError, match="read-only"):
        workbench.store.delete(workbench.store.ids())
    assert workbench.store.path.read_bytes() == before
