"""Bare `explain` and `scan`, on sessions laid out in a throw-away home."""

import builtins
import errno
import gzip
import io
import json
import os
import shutil

import pytest

from rundebug.bulk import jobs
from rundebug.core.model import Experiment, Keep
from rundebug.core.normalize import private_key
from support import homes
from support.harnesses import jsonl
from support.stored import add_experiment, files_in


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    folder = tmp_path / "billing"
    (folder / ".git").mkdir(parents=True)
    (folder / "src").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def session(home, project):
    def write(name, modified=0, turns=1, folder=project, title=None):
        records = [each for at in range(turns) for each in homes.claude_turn(folder, name, at)]
        records += [{"type": "custom-title", "customTitle": title}] if title else []
        return homes.write(homes.claude_path(home, folder, name), records, modified)

    return write


@pytest.fixture
def scan(cli):
    def run(*words):
        done = cli("scan", "--json", *words)
        assert done.exit_code == 0, done.stderr
        return {each["source"].split(".")[0]: each for each in json.loads(done.stdout)["found"]}

    return run


@pytest.fixture
def opened(monkeypatch, home):
    """The files of harnesses that are opened."""
    paths, real = [], io.open

    def watching(file, *args, **named):
        if str(file).startswith(f"{home}/."):
            paths.append(file)
        return real(file, *args, **named)

    monkeypatch.setattr(io, "open", watching)
    monkeypatch.setattr(builtins, "open", watching)
    return paths


def states(found):
    return {name: each["state"] for name, each in found.items()}


def test_bare_explain_takes_the_newest_session_of_this_project(
    cli, session, project, workbench, monkeypatch
):
    session("older", 1)
    newest = session("newer", 2, title="Add VAT")
    session("foreign", 3, folder=project.with_name("shop"))
    monkeypatch.chdir(project / "src")
    done = cli("explain")
    assert str(newest) in done.stderr
    assert 'billing · "Add VAT"' in done.stdout
    assert "2026-05-28" in done.stdout
    assert json.loads(cli("explain", "--json").stdout)["source"] == "newer.jsonl"
    [run_id] = workbench.store.ids()
    assert workbench.load(run_id).session.project_key == private_key(str(project))


def test_with_no_session_it_says_where_it_looked_and_makes_no_store(cli, home, workbench):
    homes.write(home / ".hermes" / "state.db", b"")
    for command, status in (("explain", 2), ("scan", 0)):
        done = cli(command)
        assert done.exit_code == status
        assert str(home / ".claude" / "projects") in done.stderr
        assert "config set lanes.live_read true" in done.stderr
    assert not workbench.home.exists()


def test_a_scan_is_narrowed_by_project_date_and_harness(cli, scan, session, home, project):
    session("old", 0)
    session("new", 200_000)
    session("foreign", folder=project.with_name("shop"))
    homes.gemini_session(home, project, "g", name="billing", modified=0)
    assert set(scan("--since", "2026-05-30")) == {"new"}
    assert set(scan("--harness", "gemini-cli")) == {"session-g"}
    assert set(scan()) == {"old", "new", "session-g"}
    assert set(scan("--all")) == {"old", "new", "session-g", "foreign"}
    assert "harnesses are claude, codex, gemini" in cli("scan", "--harness", "other").stderr
    assert "lanes.live_read" in cli("scan", "--harness", "hermes").stderr
    assert "3 sessions · 3 turns" in cli("scan").stdout


def test_a_session_has_one_project_however_it_is_imported(cli, session, home, project, workbench):
    homes.gemini_session(home, project, "g")
    cli("import", session("a", folder=project / "src"))
    cli("scan")
    entries = [workbench.load(run_id).session for run_id in workbench.store.ids()]
    assert {(each.project, each.project_key) for each in entries} == {
        ("billing", private_key(str(project)))
    }
    assert (len(entries), len({each.identity for each in entries})) == (3, 2)


def test_a_second_scan_opens_no_file_of_another_project(scan, session, home, project, opened):
    session("good")
    homes.codex_session(home, project.with_name("shop"))
    homes.write(homes.claude_path(home, project, "bad"), b"\xff\x00 not text")
    homes.write(homes.claude_path(home, project, "empty"), [{"type": "summary"}])
    assert states(scan()) == {"good": "new", "bad": "skipped"}
    assert opened
    opened.clear()
    assert states(scan()) == {"good": "unchanged", "bad": "skipped"}
    assert {path.stem for path in opened} == {"good", "bad"}


def test_a_bad_file_is_named_and_bare_explain_takes_the_next(cli, session, home, project):
    session("good", 1)
    bad = homes.write(homes.claude_path(home, project, "bad"), b"\xff\x00 not text", 2)
    done = cli("explain", "--json")
    assert f"Skipped {bad}: " in done.stderr
    assert json.loads(done.stdout)["source"] == "good.jsonl"


def test_an_empty_session_is_passed_over_in_silence(cli, scan, session, home, project):
    session("good", 1)
    homes.write(homes.codex_path(home, "a"), [homes.codex_header(project, 0)], 2)
    done = cli("explain", "--json")
    assert (json.loads(done.stdout)["source"], "Skipped" in done.stderr) == ("good.jsonl", False)
    assert list(states(scan()).values()) == ["empty", "unchanged"]


def test_a_grown_session_keeps_its_id_and_what_was_added_to_it(scan, session, workbench):
    session("grows", 1)
    session("newest", 2)
    before, store = scan(), workbench.store
    run_id = before["grows"]["run_id"]
    add_experiment(store, run_id, Experiment("pytest", "It passes."))
    session("grows", 3, turns=3)
    assert scan()["grows"] == before["grows"] | {"state": "updated"}
    run = store.load(run_id)
    assert (len(run.turns), len(run.experiments)) == (3, 1)
    assert store.ids() == [run_id, before["newest"]["run_id"]]
    assert store.verify() == []
    assert workbench.summaries([run_id])[0].turns == 3


def test_a_secret_that_is_labelled_later_is_hidden_in_the_earlier_steps(
    scan, home, project, workbench
):
    word, path = "plum" + "Orchard7x", homes.claude_path(home, project, "a")
    first, second = homes.claude_turn(project, "a"), homes.claude_turn(project, "a", 1)
    first[0]["message"]["content"] = f"Try {word} there"
    second[0]["message"]["content"] = f"DB_PASSWORD={word}"
    for records, is_stored in ((first, True), (first + second, False)):
        homes.write(path, records)
        scan()
        assert (word.encode() in b"".join(files_in(workbench.home).values())) == is_stored


def test_only_bare_explain_moves_last(cli, scan, session, workbench):
    for age, name in enumerate("abc"):
        session(name, age, turns=age + 1)
    ids = {name: each["run_id"] for name, each in scan().items()}
    assert workbench.store.ids() == [ids["a"], ids["b"], ids["c"]]
    session("d", 9, turns=9)
    newest = scan()["d"]["run_id"]
    assert workbench.store.ids()[-2:] == [newest, ids["c"]]
    cli("explain")
    assert workbench.store.resolve("last") == newest


@pytest.mark.parametrize(
    ("key", "value", "keep"),
    [
        ("keep", "metadata", Keep.METADATA),
        ("scan.keep", "full", Keep.FULL),
        ("redact.hide_literals", "Task", Keep.EXCERPTS),
    ],
)
def test_a_change_of_settings_is_applied_in_place(cli, scan, session, workbench, key, value, keep):
    session("a")
    before = scan()["a"]
    cli("config", "set", "keep", "full")
    assert scan()["a"]["state"] == "unchanged"
    cli("config", "set", key, value)
    assert scan()["a"] == before | {"state": "updated"}
    assert workbench.store.load(before["run_id"]).header.keep is keep
    assert (b"Task" in workbench.store.path.read_bytes()) == (keep is Keep.FULL)


def test_a_run_outlives_its_source_and_follows_it_when_it_is_compressed(
    scan, home, project, workbench
):
    path = homes.codex_session(home, project)
    [before] = scan().values()
    homes.write(path.with_suffix(".jsonl.gz"), gzip.compress(path.read_bytes()))
    path.unlink()
    assert [each["run_id"] for each in scan().values()] == [before["run_id"]]
    shutil.rmtree(home / ".codex")
    assert scan() == {}
    assert workbench.store.ids() == [before["run_id"]]


def test_a_fork_is_counted_once_also_when_its_parent_is_deleted_and_gone(
    cli, scan, home, project, workbench
):
    first = homes.claude_turn(project, "parent")
    parent = homes.write(homes.claude_path(home, project, "parent"), first, 1)
    copied = [each | {"sessionId": "fork", "forkedFrom": {"sessionId": "parent"}} for each in first]
    fork = homes.claude_path(home, project, "fork")
    homes.write(fork, copied + homes.claude_turn(project, "fork", 5), 6)
    found = scan()
    cli("delete", found["parent"]["run_id"])
    parent.unlink()
    with fork.open("ab") as file:
        file.write(jsonl(homes.claude_turn(project, "fork", 7)))
    scan()
    assert [each.totals.input_tokens for each in workbench.summaries()] == [200]


@pytest.mark.parametrize("imported_by", ["scan", "import"])
def test_a_deleted_run_stays_deleted_and_leaves_no_name(cli, scan, session, workbench, imported_by):
    path = session("quarter-close", title="Add VAT")
    cli(*{"scan": ["scan"], "import": ["import", path]}[imported_by])
    [run_id] = workbench.store.ids()
    cli("delete", "--all")
    session("quarter-close", 5, turns=2)
    assert states(scan()) == states(scan("--all")) == {"quarter-close": "deleted"}
    held = b"".join(files_in(workbench.home).values())
    assert not any(word in held for word in (b"billing", b"quarter", b"VAT", b"Task", b".claude"))
    refused = cli("explain")
    assert refused.exit_code == 2
    assert f"rundebug scan --restore {run_id}" in refused.stderr
    assert cli("scan", "--restore", "abcdabcd").exit_code == 2
    assert states(scan("--restore", run_id)) == {"quarter-close": "new"}


def test_deleting_a_second_import_of_a_session_does_not_stop_its_scans(cli, scan, session):
    path = session("a")
    scan()
    cli("import", path)
    cli("delete", "last")
    session("a", 5, turns=2)
    assert states(scan()) == {"a": "updated"}


def test_ctrl_c_keeps_what_is_done(cli, scan, session, monkeypatch):
    for age, name in enumerate("abc"):
        session(name, age)
    derived_rows, calls = jobs.derived_rows, []

    def interrupted(run, messages):
        calls.append(run)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return derived_rows(run, messages)

    monkeypatch.setattr(jobs, "derived_rows", interrupted)
    assert cli("scan").exit_code == 130
    assert states(scan()) == {"c": "unchanged", "a": "unchanged", "b": "new"}


def test_a_session_too_large_to_hold_is_stored_alike(scan, session, workbench, monkeypatch):
    session("a", turns=3)
    held = scan()
    shutil.rmtree(workbench.home)
    monkeypatch.setattr(jobs, "HELD_BYTES", 0)
    assert scan() == held


def test_project_and_title_stay_out_of_exports_and_tools(cli, session, workbench, tmp_path):
    from rundebug.cli.agent import AgentTools

    session("a", title="Add VAT")
    cli("scan")
    kinds = ("md", "html", "json", "v1", "py", "mermaid", "otlp")
    shared = [cli("export", "last", "--out", "-", "--as", kind).stdout for kind in kinds]
    tools = AgentTools(workbench, tmp_path, "rundebug", None)
    for name in ("explain", "timeline", "replay"):
        shared.append(tools.call(f"rundebug_{name}", {"run": "last"}).as_json())
    shared.append(tools.call("rundebug_status", {}).as_json())
    assert all(shared)
    assert not any(word in text for text in shared for word in ("billing", "VAT"))
    cli("config", "set", "redact.hide_literals", "VAT")
    assert 'billing · "Add [REDACTED' in cli("explain", "last").stdout


def test_nothing_is_written_where_the_harnesses_keep_their_files(scan, session, home):
    def listing():
        return {path: os.lstat(path).st_mtime_ns for path in (home / ".claude").rglob("*")}

    session("a")
    before = listing()
    scan("--all")
    assert listing() == before


@pytest.mark.parametrize("words", [["scan"], ["scan", "--since", "1d"], ["explain"]])
def test_a_folder_that_cannot_be_read_is_named(cli, session, project, monkeypatch, words):
    session("good", 1)
    closed, scandir = session("hidden", 2, folder=project / "src").parent, os.scandir

    def refuse(path):  # permissions do not stop root
        if path == closed:
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    done = cli(*words)
    assert f"Skipped {closed}: permission denied" in done.stderr
    assert done.exit_code == 0


def test_where_nothing_tells_a_fork_both_are_whole_and_count_once(cli, scan, home, project):
    shared = homes.claude_turn(project, "one")
    for second, name in enumerate(("one", "two"), 1):
        copy = [each | {"sessionId": name} for each in shared]
        records = copy + homes.claude_turn(project, name, second)
        homes.write(homes.claude_path(home, project, name), records, second)
    runs = [json.loads(cli("explain", each["run_id"], "--json").stdout) for each in scan().values()]
    assert [run["totals"]["input_tokens"] for run in runs] == [200, 200]
    assert json.loads(cli("cost", "--all", "--json").stdout)["total"]["input_tokens"] == 300
