"""One damaged or deleted run costs that run alone, and reading its trace again repairs it."""

import json
from contextlib import nullcontext

import pytest
from msgspec import Struct

from rundebug.core.errors import StoreError
from rundebug.core.history.queries import EVERYTHING
from rundebug.core.model import Experiment
from support import homes
from support.stored import add_experiment, put, steps_of, tamper

VIEWS = ("list", "triage", "lessons", "cost")
UNREADABLE = [
    "update steps set record = 'not json' where run = 1 and number = 1",
    "delete from steps where run = 1 and number = 2",
    "delete from headers where run = 1",
]
DAMAGED_REVIEW = "insert into reviews (run, record) values (1, '{')"
ALTERED = "update steps set record = json_set(record, '$.time', 1) where run = 1 and number = 1"


@pytest.fixture
def traces(home, tmp_path, monkeypatch):
    """Two sessions of the project that is the working folder."""
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    return [
        homes.write(homes.claude_path(home, tmp_path, name), homes.claude_turn(tmp_path, name, 0))
        for name in ("first", "second")
    ]


def damage(workbench, change):
    """Gives the id of the run that is changed, then that of the other."""
    with workbench.store.database.reading() as db:
        ids = [run_id for (run_id,) in db.execute("select id from runs order by key")]
    tamper(workbench.store, f"{change}; drop table if exists history_basis")
    return ids


@pytest.mark.parametrize("change", UNREADABLE)
def test_views_across_runs_go_on_and_name_a_damaged_run(cli, workbench, traces, change):
    cli("import", *traces)
    damaged, sound = damage(workbench, change)
    for words in [*zip(VIEWS), ("explain", sound)]:
        done = cli(*words, "--json")
        assert (done.exit_code, done.stderr.count(f"Run {damaged} is damaged")) == (0, 1)
    assert json.loads(cli("list", "--json").stdout)["run_id"] == sound
    assert cli("explain", damaged).exit_code == 2


@pytest.mark.parametrize("change", [*UNREADABLE, ALTERED, DAMAGED_REVIEW])
@pytest.mark.parametrize("way", ["scan", "one by one", "together"])
def test_reading_the_trace_again_repairs_a_run_in_place(cli, workbench, traces, way, change):
    commands = {
        "scan": [["scan"]],
        "one by one": [["import", trace] for trace in traces],
        "together": [["import", *traces]],
    }[way]
    for words in commands:
        cli(*words)
    store = workbench.store
    for run_id in store.ids():
        add_experiment(store, run_id, Experiment("make", "It passes."))
    before = {run_id: store.load(run_id) for run_id in store.ids()}
    damaged, _ = damage(workbench, change)
    assert store.verify() == [damaged]
    assert [cli(*words).exit_code for words in commands] == [0] * len(commands)
    assert {run_id: store.load(run_id) for run_id in store.ids()} == before


@pytest.mark.parametrize("change", [ALTERED, DAMAGED_REVIEW])
def test_a_run_that_fails_its_digest_is_shown_with_a_warning(cli, workbench, traces, change):
    cli("import", *traces)
    altered, sound = damage(workbench, change)
    for words in [*zip(VIEWS), *((each, altered) for each in ("explain", "timeline", "cost"))]:
        done = cli(*words)
        assert (done.exit_code, done.stderr.count(f"Run {altered} no longer matches")) == (0, 1)
    for run_id, is_altered in [(altered, True), (sound, False)]:
        gaps = json.loads(cli("explain", run_id, "--json").stdout)["gaps"]
        assert ("altered" in [gap["kind"] for gap in gaps]) == is_altered
    rows = map(json.loads, cli("list", "--json").stdout.splitlines())
    assert {row["run_id"]: row["altered"] for row in rows} == {altered: True, sound: False}
    assert "no longer matches" in cli("export", altered, "--as", "md", "--out", "-").stdout


@pytest.mark.parametrize(
    "change",
    [
        "update history_runs set summary = cast(x'ff' as text) where run = 1",
        "update history_runs set verdict = 'faiked', trouble = '{'",
        "update history_runs set incidents = null, cost_usd = 'much'",
        "update history_losses set source = 'other'",
        "delete from history_runs where run = 2",
        "delete from history_requests",
        "drop table history_losses",
        "alter table history_turns drop column turn",
    ],
)
@pytest.mark.parametrize("is_busy", [False, True])
def test_damaged_derived_rows_cost_nothing(cli, workbench, traces, change, is_busy):
    cli("import", *traces)
    before = [cli(view, "--json").stdout for view in VIEWS]
    tamper(workbench.store, change)
    with workbench.store.database.writing() if is_busy else nullcontext():
        assert [cli(view, "--json").stdout for view in VIEWS] == before


def test_a_bad_byte_in_a_title_keeps_no_run_from_being_listed(cli, workbench, traces):
    cli("import", *traces)
    tamper(workbench.store, "update sessions set title = cast(x'41ff' as text)")
    assert cli("list").stdout.count('"A\ufffd"') == 2


def test_a_view_reads_one_snapshot_beside_delete(workbench):
    ids = put(workbench.store, "f", steps_of("a"), steps_of("b"))
    with workbench.history() as history:
        tamper(workbench.store, "pragma foreign_keys = on; delete from runs")
        assert [run.run_id for run in history.runs()] == ids[::-1]
    assert workbench.summaries() == []


class Count(Struct):
    count: int


@pytest.mark.parametrize(
    "query",
    [
        "select no_such_column as count from counted_sessions",
        "select from",
        "select :unbound as count",
        "select 1 as misnamed",
        "select null as count",
    ],
)
def test_a_wrong_query_is_a_bug_and_no_damage(workbench, traces, query):
    workbench.import_file(traces[0])
    with pytest.raises(RuntimeError, match="query is wrong"), workbench.history() as history:
        history.counted(Count, query, EVERYTHING)
    assert len(workbench.summaries()) == 1


@pytest.mark.parametrize(
    "change", ["update runs set stored_at = 'then'", "update sessions set project_key = x'00'"]
)
def test_damage_outside_the_derived_tables_is_still_called_damage(workbench, traces, change):
    workbench.import_file(traces[0])
    tamper(workbench.store, change)
    with pytest.raises(StoreError, match="is damaged"), workbench.history() as history:
        _ = history.runs(), history.projects()
