import json
import subprocess
import sys
from unittest.mock import Mock

import pytest

from rundebug.core.history import queries
from rundebug.core.model import Experiment
from rundebug.core.store import Store
from support.runs import prompt, reply, shell, write_trace
from support.stored import HEADER, add_experiment, append, put, said, steps_of, tamper


@pytest.fixture
def loads(monkeypatch):
    """The ids of the runs that were loaded."""
    seen, load = [], Store.load
    monkeypatch.setattr(Store, "load", lambda store, id_: seen.append(id_) or load(store, id_))
    return seen


@pytest.mark.parametrize("words", [["list"], ["status", "--verify"], ["triage"]])
def test_looking_at_an_empty_home_creates_no_store(cli, workbench, words):
    assert cli(*words).exit_code == cli(*words, "--json").exit_code == 0
    assert not workbench.home.exists()


def test_list_shows_each_run_as_explain_does_the_latest_first(cli, workbench, tmp_path):
    [healthy] = workbench.import_file(write_trace(tmp_path / "a", prompt(), reply("Hello.")))
    [cut] = workbench.import_file(write_trace(tmp_path / "b", prompt(), shell("ls", "a.py")))
    rows = [json.loads(line) for line in cli("list", "--json").stdout.splitlines()]
    for row, run in zip(rows, (cut, healthy), strict=True):
        explained = workbench.explain(run).as_json()
        assert all(row[key] == explained[key] for key in ("run_id", "verdict", "summary", "totals"))
    _, first, why, second = cli("list").stdout.splitlines()
    assert rows[0]["summary"][:40] in why
    assert first.startswith(cut.run_id)
    assert "unfinished" in first
    assert "no findings" in second


def test_a_run_is_diagnosed_again_only_when_it_or_the_code_changes(workbench, loads, monkeypatch):
    store = workbench.store
    [still] = put(store, "f", steps_of("a"))
    growing = append(store, None, steps_of("b"), HEADER)

    def loaded():
        loads.clear()
        workbench.summaries()
        return loads

    assert loaded() == [growing, still]
    assert loaded() == []
    append(store, growing, [said(2, "c")], HEADER)
    assert loaded() == [growing]
    assert workbench.summaries([growing])[0].totals.steps == 2
    add_experiment(store, still, Experiment("make", "It passes."))
    assert loaded() == [still]
    tamper(store, "update history_basis set version = 'older' where run = 1")
    assert loaded() == [still]
    monkeypatch.setattr(queries, "_code_digest", lambda: "another version")
    assert loaded() == [growing, still]
    monkeypatch.setattr(queries, "rates_version", lambda own: "other prices")
    assert loaded() == [growing, still]


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_what_stops_a_query_is_not_taken_for_damage(workbench, loads, monkeypatch, error):
    put(workbench.store, "f", steps_of("a"))
    workbench.summaries()
    loads.clear()
    monkeypatch.setattr(queries.History, "_shown_bytes", Mock(side_effect=error))
    with pytest.raises(error):
        workbench.summaries()
    assert loads == []


def test_status_shows_the_store_and_each_lane(cli, workbench):
    put(workbench.store, "f", steps_of("a"), steps_of("b"))
    cli("config", "set", "lanes.capture", "true")
    status = json.loads(cli("status", "--json").stdout)
    assert (status["home"], status["runs"], status["altered"]) == (str(workbench.home), 2, None)
    assert status["size"] == workbench.store.path.stat().st_size
    assert "live_read off · capture on" in cli("status").stdout


def test_verify_names_the_altered_run_and_exits_1(cli, workbench):
    sound, altered = put(workbench.store, "f", steps_of("a"), steps_of("target"))
    assert cli("status", "--verify").exit_code == 0
    tamper(workbench.store, "update steps set record = replace(record, 'target', 'forged')")
    result = cli("status", "--verify")
    assert result.exit_code == 1
    assert altered in result.stdout
    assert sound not in result.stdout


def test_a_view_of_current_tables_loads_neither_their_writer_nor_the_observer(workbench):
    put(workbench.store, "f", steps_of("a"))
    workbench.summaries()
    code = f"""
import sys
from rundebug.workbench import Workbench
assert Workbench({str(workbench.home)!r}).summaries()
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sqlite_utils", "rundebug.core.observe.failures"}.intersection(loaded)
