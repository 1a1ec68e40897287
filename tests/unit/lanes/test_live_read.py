import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from unittest.mock import Mock

import pytest

from rundebug import Kind, RundebugError, Tokens
from rundebug.core import settings
from rundebug.lanes.live_read import active_profile, import_session
from rundebug.lanes.live_read.rows import list_sessions

START = 1_780_000_000
MAIN = "20260528_202640_aaaaaa"
# Fewer columns than Hermes 0.19.0 has, and one that it has not.
SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE sessions (id, source, parent_session_id, model_config, started_at, added_later);
    CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, tool_calls,
                           tool_call_id, timestamp, active DEFAULT 1, compacted DEFAULT 0);
"""
ANSWERED = (
    "API call #1: model=m provider=p in=900 out=20 total=920 latency=1.5s cache=600/900 (67%)"
)


def failed(said, thread="MainThread"):
    return f"API call failed (attempt 1/3) error_type=E thread={thread}:1 model=m summary={said}"


class Profile:
    """Writes as Hermes does, with its connection left open. Each write is a second later."""

    def __init__(self, folder):
        (folder / "logs").mkdir(parents=True)
        self.folder, self.time, self.zone = folder, START, 0
        self.db = sqlite3.connect(folder / "state.db", isolation_level=None)
        self.db.executescript(SCHEMA)
        self.begin(MAIN)

    def begin(self, session, parent=None, source="cli", config=None):
        self.session = session
        row = (session, source, parent, config, self.time)
        columns = "id, source, parent_session_id, model_config, started_at"
        self.db.execute(f"INSERT INTO sessions ({columns}) VALUES (?, ?, ?, ?, ?)", row)

    def say(self, role, content, calls=None, call_id=None, after=1):
        self.time += after
        row = (self.session, role, content, calls, call_id, self.time)
        self.db.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, 1, 0)", row)

    def call(self, tool, arguments, result='{"output": "", "exit_code": 0}', after=1):
        call = {"id": "call_0", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        self.say("assistant", "", json.dumps([call]), after=after)
        if result:
            self.say("tool", result, call_id="call_0", after=after)

    def log(self, said, name="agent.log"):
        self.time += 1
        clock = datetime.fromtimestamp(self.time + self.zone, UTC).strftime("%F %T,000")
        with (self.folder / "logs" / name).open("a") as file:
            print(f"{clock} INFO [{self.session}] agent.conversation_loop: {said}", file=file)


@pytest.fixture
def profile(home, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(home / "profile"))
    profile = Profile(home / "profile")
    profile.say("user", "Fix the bug.")
    with closing(profile.db):
        yield profile


@pytest.fixture
def read(workbench):
    def read(session="last", **options):
        (imported,) = import_session(workbench, session, "full", **options)
        return workbench.load(imported, text=True)

    return read


def kinds(run):
    return " ".join(step.kind for step in run.steps)


def test_the_lane_is_off_until_the_owner_turns_it_on(cli, workbench, profile):
    for command in ("import", "explain"):
        refused = cli(command, "--session", "last")
        assert refused.exit_code == 2
        assert "rundebug config set lanes.live_read true" in refused.stderr
    settings.save(workbench.home, settings.Settings(lanes=settings.Lanes(live_read=True)))
    assert cli("import", "--session", MAIN[:10]).exit_code == 0


@pytest.mark.parametrize("zone", [0, -8 * 3600, 5.75 * 3600])
def test_logged_requests_take_their_place_whatever_the_writers_time_zone(profile, read, zone):
    profile.zone = zone
    profile.log(failed("HTTP 500: oops"), "agent.log.1")
    profile.log(ANSWERED)
    profile.call("terminal", {"command": "ls"})
    profile.log(failed("HTTP 401: Invalid API key"))
    profile.log("Non-retryable client error: Error code: 401")
    profile.say("user", "Well?")
    run = read()

    assert kinds(run) == "prompt retry call error prompt"
    places = [(step.place.part, step.place.line) for step in run.steps[1:4]]
    assert places == [("agent.log.1", 1), ("state.db", 2), ("agent.log", 2)]
    assert run.steps[3].body.text == "HTTP 401: Invalid API key"
    (charge,) = run.header.charges
    assert (charge.step, charge.tokens.input, charge.tokens.cache_read) == (3, 900, 600)
    assert charge.seconds == 1.5


def test_errors_of_other_sessions_and_of_the_hosts_review_are_left_out(profile, read):
    profile.log(ANSWERED)
    profile.say("assistant", "Fixed.")
    profile.log(failed("HTTP 429: slow down", thread="bg-review"))
    profile.log("API call failed after 3 retries.")
    profile.session = f"{MAIN}b"
    profile.log(failed("HTTP 429: slow down"))
    assert kinds(read()) == "prompt reply"


def test_a_session_without_log_lines_has_a_gap(profile, read):
    assert [gap.kind for gap in read().header.gaps] == ["provider_errors"]


def test_compacted_history_is_restored_once_and_true_repeats_stay(profile, read):
    profile.call("terminal", {"command": "make"})
    for summary in ("one", "two"):
        profile.db.execute("UPDATE messages SET active = 0, compacted = 1")
        profile.say("user", "Fix the bug.")
        profile.say("user", f"[CONTEXT COMPACTION] {summary}", after=1e-6)
        profile.call("terminal", {"command": "ma..."}, "[Duplicate tool output]", after=1e-6)
    profile.say("user", "Fix the bug.")
    profile.call("terminal", {"command": "make test"})
    profile.say("user", "Taken back.")
    profile.db.execute("UPDATE messages SET active = 0 WHERE content = 'Taken back.'")
    run = read()

    assert kinds(run) == "prompt call compaction compaction prompt call"
    assert [step.line for step in run.steps if step.line] == ["make", "make test"]


def test_children_belong_to_the_run_and_branches_do_not(profile, read):
    profile.call("delegate_task", {"goal": "Look."}, result=None)
    profile.begin("branch", MAIN, config=json.dumps({"_branched_from": MAIN}))
    profile.say("user", "Another way.")
    profile.begin("child", MAIN, source="subagent")
    profile.say("user", "\x00json:" + json.dumps([{"type": "text", "text": "Look."}]))
    profile.log(failed("HTTP 400: no such model"))
    profile.log("[subagent-0] Non-retryable client error: Error code: 400")

    steps = [(step.kind, step.agent, step.parent) for step in read(MAIN).steps[2:]]
    assert steps == [(Kind.PROMPT, 1, 2), (Kind.ERROR, 1, 2)]
    assert read("last").steps[0].body.text == "Another way."


def test_a_session_that_has_grown_is_a_new_run_and_the_old_one_stays(profile, read, workbench):
    first = read()
    assert read().id == first.id
    profile.say("assistant", "Fixed.")
    assert read().id != first.id
    assert workbench.load(first.id, text=True) == first


def test_a_write_in_progress_neither_blocks_nor_shows(profile, read):
    profile.db.execute("BEGIN IMMEDIATE")
    profile.say("assistant", "Not committed.")
    files = [profile.folder / name for name in ("state.db", "state.db-wal")]
    before = [file.read_bytes() for file in files]
    assert kinds(read()) == "prompt"
    assert [file.read_bytes() for file in files] == before


OURS = {"name": "rundebug_explain", "arguments": {}}


@pytest.mark.parametrize("bridge", [OURS, {"calls": [OURS]}, {"calls": [OURS, OURS]}])
def test_the_turns_that_only_ask_us_are_not_part_of_the_answer(profile, read, bridge):
    profile.log(failed("HTTP 401: Invalid API key"))
    profile.log("Non-retryable client error: Error code: 401")
    profile.say("user", "Why did that fail?")
    profile.log(ANSWERED)
    profile.call("skill_view", {"name": "debug-run"})
    profile.call("rundebug_explain", {"session": "current"})
    profile.say("assistant", "The key was refused.")
    profile.say("user", "Are you sure?")
    profile.call("tool_call", bridge, result=None)
    run = read(from_inside=True)
    assert (kinds(run), run.header.charges) == ("prompt error", ())


def test_a_batch_that_also_does_other_work_is_kept(profile, read):
    profile.call("tool_call", {"calls": [OURS, {"name": "todo_list"}]})
    assert kinds(read(from_inside=True)) == "prompt call"


def test_a_conversation_after_a_reset_is_listed_and_read_by_itself(profile, read):
    profile.begin("later", MAIN, "telegram", json.dumps({"_reset_from": MAIN}))
    profile.say("user", "Something else.")
    assert [each.id for each in list_sessions(profile.folder)] == ["later", MAIN]
    assert kinds(read(MAIN)) == kinds(read("later")) == "prompt"


def test_a_logged_request_has_its_cache_counts(profile, read):
    profile.log(f"{ANSWERED} write=250 id=msg_1")
    profile.say("assistant", "Done.")
    assert [each.tokens for each in read().header.charges] == [Tokens(900, 20, 600, 250)]


@pytest.mark.parametrize(
    ("platform", "local", "expected"),
    [
        ("linux", "~/x", ".hermes"),
        ("win32", "~/x", "x/hermes"),
        ("win32", "", "AppData/Local/hermes"),
    ],
)
def test_the_default_profile_is_where_hermes_keeps_it(home, monkeypatch, platform, local, expected):
    monkeypatch.delenv("HERMES_HOME", raising=False)
    monkeypatch.setenv("LOCALAPPDATA", local)
    monkeypatch.setattr("rundebug.lanes.live_read.sys", Mock(platform=platform, modules={}))
    assert active_profile() == home / expected


def test_our_own_refused_call_is_no_failure_of_the_work(profile, read):
    profile.call("rundebug_explain", {"run": "nope"}, result='{"error": "No such run."}')
    profile.call("terminal", {"command": "make"})
    profile.call("rundebug_explain", {"session": "current"}, result=None)
    assert [step.tool for step in read(from_inside=True).steps] == [None, "terminal"]


def test_an_agent_that_asks_in_the_middle_of_its_work_keeps_that_work(profile, read):
    profile.call("terminal", {"command": "make"})
    profile.call("rundebug_explain", {"session": "current"}, result=None)
    assert kinds(read(from_inside=True)) == "prompt call"


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [("", "no such"), ("%", "no such"), ("2026", "Several"), (f"{MAIN}b", "no messages")],
)
def test_a_session_that_cannot_be_told_is_refused(profile, read, wanted, cause):
    profile.begin(f"{MAIN}b")
    with pytest.raises(RundebugError, match=cause):
        read(wanted)
    assert kinds(read(MAIN)) == "prompt"


def test_a_missing_or_damaged_database_is_refused_and_left_alone(home, read):
    (home / ".hermes").mkdir()
    with pytest.raises(RundebugError, match="HERMES_HOME"):
        read()
    assert not list((home / ".hermes").iterdir())
    (home / ".hermes" / "state.db").write_text("not a database" * 100)
    with pytest.raises(RundebugError, match="as a Hermes database"):
        read()


def test_a_conversation_is_listed_once_and_its_stamp_follows_its_descendants(profile):
    profile.db.executescript("ALTER TABLE sessions ADD cwd; ALTER TABLE sessions ADD git_repo_root")
    profile.db.execute("UPDATE sessions SET cwd = '/srv/app/src', git_repo_root = '/srv/app'")
    stamps = [list_sessions(profile.folder)[0].stamp]
    for name, parent, source in [("child", MAIN, "subagent"), ("sequel", MAIN, "cli")]:
        profile.begin(name, parent, source)
        profile.say("user", "Go on.")
        (listed,) = list_sessions(profile.folder)
        stamps.append(listed.stamp)

    assert (listed.id, listed.folder, listed.modified) == (MAIN, "/srv/app", profile.time)
    assert len(set(stamps)) == 3
    assert list_sessions(profile.folder) == [listed]


def test_a_branch_is_listed_but_no_empty_session_or_stray_subagent(profile, tmp_path):
    profile.begin("empty")
    profile.begin("stray", "gone", "subagent")
    profile.say("user", "Count.")
    profile.begin("branch", MAIN, config=json.dumps({"_branched_from": MAIN}))
    profile.say("user", "Try another way.")

    assert [each.id for each in list_sessions(profile.folder)] == ["branch", MAIN]
    assert list_sessions(tmp_path) == []


def test_a_scan_reads_the_profile_only_through_the_lane(
    cli, profile, workbench, tmp_path, monkeypatch
):
    def states(*words):
        return [each["state"] for each in json.loads(cli("scan", "--json", *words).stdout)["found"]]

    monkeypatch.chdir(tmp_path)
    profile.db.execute("ALTER TABLE sessions ADD cwd")
    profile.db.execute("UPDATE sessions SET cwd = ?", [str(tmp_path)])
    profile.begin("20260528_202700_bbbbbb")
    profile.say("user", "Something else.")
    assert states("--all") == []
    cli("config", "set", "lanes.live_read", "true")
    assert (states(), states()) == (["new"], ["unchanged"])
    profile.session = MAIN
    profile.say("assistant", "Fixed.")
    assert states("--all", "--harness", "hermes") == ["updated", "new"]
    explained = json.loads(cli("explain", "--json").stdout)
    assert (explained["source"], explained["totals"]["steps"]) == ("state.db", 2)
    [by_id] = import_session(workbench, MAIN)
    described = workbench.load(by_id).session
    assert described == workbench.load(explained["run_id"]).session
    assert described.project == tmp_path.name


@pytest.mark.parametrize("left_out", ["taken back", "in the parent"])
def test_a_password_that_only_a_left_out_row_labels_is_hidden(profile, read, left_out):
    password = "plum" + "-orchard-77"
    profile.say("user", f"DB_PASSWORD={password}")
    if left_out == "taken back":
        profile.db.execute("UPDATE messages SET active = 0 WHERE id = 2")
    else:
        profile.begin("20260528_202650_bbbbbb", parent=MAIN)
    profile.say("assistant", f"It refused {password} twice.")
    assert read().steps[-1].body.text.startswith("It refused [REDACTED:")
