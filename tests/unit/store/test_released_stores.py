"""Every store that a release has made must open whole."""

import json
import multiprocessing
import runpy
import shutil

import pytest

from rundebug import __version__
from rundebug.core.errors import StoreError
from rundebug.core.store import database
from rundebug.core.store.store import FILE_NAME
from support import DATA
from support.stored import files_in, tamper

STORES = DATA / "stores"
RELEASES = sorted(path.parent.name for path in STORES.glob("*/expected.json"))

MAKE_STORE = runpy.run_path(str(STORES / "make_store.py"))


def without_digests(runs):
    """A migration writes the records again, and so changes their digest."""
    return {run_id: described | {"digest": None} for run_id, described in runs.items()}


@pytest.fixture(params=["writable", "read-only"])
def mode(request, monkeypatch):
    if request.param == "read-only":  # file modes do not stop root
        connect = database._connect
        monkeypatch.setattr(database, "_connect", lambda path, mode: connect(path, "ro"))
    return request.param


def test_this_version_has_left_a_store():
    assert __version__ in RELEASES


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_store_opens_whole(cli, workbench, tmp_path, release, mode):
    shutil.copytree(STORES / release, workbench.home)
    expected = json.loads((STORES / release / "expected.json").read_text())
    runs = [workbench.store.load(run_id, text=True) for run_id in workbench.store.ids()]
    described = {run.id: MAKE_STORE["describe"](run) for run in runs}
    assert without_digests(described) == without_digests(expected["runs"])
    for run_id, incidents in expected.get("reviewed", {}).items():
        assert MAKE_STORE["by_a_model"](workbench, run_id) == incidents
    for run_id, turns in expected.get("dismissed", {}).items():
        assert sorted(workbench.load(run_id).dismissed) == turns
    assert MAKE_STORE["line_digests"](workbench) == expected.get("line_digests", [])
    assert workbench.store.verify() == []
    known = workbench.store.scanned.known().values()
    assert {each.run_id for each in known} >= set(expected.get("scanned", ()))
    assert workbench.settings.lanes.sandbox
    assert "was deleted" in cli("explain", expected["deleted"]).stderr
    assert len(cli("list", "--json").stdout.splitlines()) == len(runs)
    for run in runs:
        assert cli("export", run.id, "--out", tmp_path / "report.md").exit_code == 0
    is_untouched = workbench.store.path.read_bytes() == (STORES / release / FILE_NAME).read_bytes()
    assert is_untouched == (mode == "read-only")


@pytest.mark.parametrize(
    "export", sorted((STORES / "exports").iterdir()), ids=lambda each: each.stem
)
def test_a_released_export_reads_back_with_its_verdict(workbench, export):
    head = json.loads(export.read_text().splitlines()[0])
    diagnosis = workbench.explain(*workbench.import_file(export))
    assert diagnosis.verdict == head["verdict"] == "failed"
    assert [each.step for each in diagnosis.hypotheses[0].evidence[:2]] == [12, 10]


def test_a_migration_redacts_by_todays_rules_and_leaves_no_trace(cli, workbench):
    words = " ".join(["tulip", "violin", "otter", "quartz"])
    shutil.copytree(STORES / "0.2.0-reviewed", workbench.home)
    for said, now in [
        ("That works, thanks.", f"The passphrase, which I set last spring, is {words}."),
        ("Those invoices now carry", f"With {words}, those invoices now carry"),
    ]:
        for table in ("steps", "reviews"):
            tamper(
                workbench.store, f"update {table} set record = replace(record, '{said}', '{now}')"
            )
    assert workbench.store.path.read_bytes().count(words.encode()) >= 3
    assert cli("list").exit_code == 0
    assert words.encode() not in b"".join(files_in(workbench.home).values())
    assert workbench.store.verify() == ["e5eda49f"]  # the migration does not hide an alteration


def test_a_run_of_the_first_release_joins_its_session_when_that_comes_again(cli, workbench):
    shutil.copytree(STORES / "0.1.0", workbench.home)
    before = len(json.loads(cli("cost", "--json").stdout)["sessions"])
    [new] = workbench.import_file(DATA / "hermes" / "traces" / "latent_edit.jsonl")
    listed = map(json.loads, cli("list", "--json").stdout.splitlines())
    assert {each["run_id"]: each["superseded_by"] for each in listed}["eb3af87e"] == new.run_id
    assert len(json.loads(cli("cost", "--json").stdout)["sessions"]) == before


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


@pytest.mark.parametrize("mode", ["read-only"], indirect=True)
def test_an_older_store_that_is_read_only_cannot_be_changed(workbench, mode):
    shutil.copytree(STORES / "0.1.0", workbench.home)
    with pytest.raises(StoreError, match="read-only"):
        workbench.store.delete(workbench.store.ids())
