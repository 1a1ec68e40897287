"""Only `delete` or a lower `scan.keep` takes anything out of the store."""

import json

import pytest

from rundebug.core.model import Experiment, Keep
from support import homes
from support.harnesses import claude_line, returns, says, user, uses
from support.runs import prompt, reply, write_trace
from support.stored import add_experiment, files_in

STATEMENT = "Step 4 leaves the rounding out."


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    folder = tmp_path / "billing"
    (folder / ".git").mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def session(home, project):
    """Writes a session whose turns begin at these seconds."""

    def write(*seconds, name="a", delegates=False):
        records, shared = [], {"sessionId": name, "cwd": str(project)}
        for second in seconds:
            usage = {"input_tokens": 100, "output_tokens": 1}
            answer = says(f"Invoice {second} is ready now.", id=f"{name}{second}", usage=usage)
            records += [
                claude_line(user(f"Task {second}"), timestamp=homes.iso(second), **shared),
                claude_line(answer, timestamp=homes.iso(second + 5), **shared),
            ]
        if delegates:
            started = {"toolUseResult": {"agentId": "x"}, "timestamp": homes.iso(0), **shared}
            call = claude_line(uses("Task", prompt="Look"), timestamp=homes.iso(0), **shared)
            records[1:1] = [call, claude_line(returns("Started."), **started)]
        return homes.write(homes.claude_path(home, project, name), records, max(seconds))

    return write


@pytest.fixture
def subagent(home, project):
    def write(*seconds):
        shared = {"sessionId": "a", "agentId": "x", "isSidechain": True}
        records = [
            claude_line(says(f"Looked at {at}", id=f"x{at}"), timestamp=homes.iso(at), **shared)
            for at in seconds
        ]
        path = homes.claude_path(home, project, "a").with_suffix("")
        return homes.write(path / "subagents" / "agent-x.jsonl", records, 0)

    return write


@pytest.fixture
def explain(cli):
    return lambda *words: json.loads(cli("explain", "--json", *words).stdout)


@pytest.fixture
def review(cli):
    def answer(*words, step=4):
        incident = {"kind": "incomplete", "step": step, "quote": "Invoice 10 is ready"}
        reply = {"incidents": [incident | {"statement": STATEMENT.replace("4", str(step))}]}
        done = cli("review", *words, "--answer", "-", input=json.dumps(reply))
        assert "Kept 1" in done.stderr, done.stderr

    return answer


def reviewed(diagnosis):
    [incident] = [each for each in diagnosis["incidents"] if each["by"] == "model"]
    return incident


def everything(workbench):
    return b"".join(files_in(workbench.home).values())


@pytest.mark.parametrize("loss", ["cut short", "cut mid-line", "subagent gone"])
def test_a_session_that_has_shrunk_does_not_replace_its_run(cli, explain, session, subagent, loss):
    path, beside = session(0, 10, 20), subagent(1, 2)
    before = explain()
    if loss == "subagent gone":
        beside.unlink()
    elif loss == "cut short":
        session(0)
    else:
        path.write_bytes(path.read_bytes()[:-40])
    assert "hold less than" in cli("scan").stderr
    assert explain() == before
    session(0, 10, 20, 30), subagent(1, 2)
    assert explain()["totals"]["steps"] == before["totals"]["steps"] + 2
    assert len(cli("list", "--json").stdout.splitlines()) == 1


def test_a_session_that_goes_on_without_some_steps_keeps_them_in_another_run(
    cli, explain, session, subagent, workbench
):
    session(0, 10)
    beside, run_id = subagent(1, 2), explain()["run_id"]
    beside.unlink()
    for seconds in ([0, 10, 20], [0, 10, 20, 30]):
        session(*seconds)
        after = explain()
        [earlier] = set(workbench.store.ids()) - {run_id}
        assert (after["run_id"], after["totals"]["steps"]) == (run_id, 2 * len(seconds))
        assert any(earlier in gap["statement"] for gap in after["gaps"])
    assert "Looked at 2" in cli("timeline", earlier).stdout
    assert len(json.loads(cli("cost", "--json").stdout)["sessions"]) == 1
    cli("delete", run_id)
    assert workbench.store.ids() == []
    assert b"Looked at" not in everything(workbench)


def test_deleting_an_earlier_state_leaves_the_session_its_review(
    cli, explain, session, review, workbench
):
    session(0, 10, 20)
    run_id = explain()["run_id"]
    review(run_id)
    session(0, 10, 30)
    before = reviewed(explain())
    cli("delete", "--keep-last", 1)
    assert workbench.store.ids() == [run_id]
    assert reviewed(explain()) == before
    assert b"Invoice 20" not in everything(workbench)


def test_a_rewound_session_without_times_keeps_its_steps_and_their_review(
    cli, explain, session, review, workbench
):
    def untimed(path):
        records = map(json.loads, path.read_text().splitlines())
        homes.write(path, [each | {"timestamp": None} for each in records])

    untimed(session(0, 10))
    run_id = explain()["run_id"]
    review(run_id)
    untimed(session(0, 200))
    assert [each for each in explain()["incidents"] if each["by"] != "rules"] == []
    [earlier] = set(workbench.store.ids()) - {run_id}
    assert reviewed(explain(earlier))["turn"] == 2


def test_a_reply_that_becomes_part_of_a_call_is_no_loss(explain, home, project, workbench):
    def write(request, *more):
        messages = [user("Task"), says("I will look.", id="m1"), uses("Read") | {"id": request}]
        shared = {"sessionId": "a", "cwd": str(project)}
        records = (
            claude_line(each, timestamp=homes.iso(at), **shared)
            for at, each in enumerate([*messages, *more])
        )
        homes.write(homes.claude_path(home, project, "a"), list(records))

    write("m2")
    assert explain()["totals"]["steps"] == 3
    write("m1", returns("Text"))
    assert explain()["totals"]["steps"] == 2
    assert len(workbench.store.ids()) == 1


def test_a_run_that_was_stored_whole_stays_so_when_it_proves_to_be_a_fork(
    cli, explain, session, review, workbench
):
    original = session(0, 10)
    copy = original.read_bytes()  # its records name the original
    fork = homes.write(original.with_name("b.jsonl"), copy + session(20, name="b").read_bytes())
    original.unlink()
    run_id = explain()["run_id"]
    review(run_id)
    homes.write(original, copy, 0)
    with workbench.store.database.writing() as db:
        db.execute("delete from file_notes")  # as the migration does
    for second in (30, 40):
        homes.write(fork, fork.read_bytes() + session(second, name="b").read_bytes())
        assert "Skipped" not in cli("scan").stderr
        assert reviewed(explain(run_id))["turn"] == 2
    assert len(workbench.store.ids()) == 2
    assert json.loads(cli("cost", "--json").stdout)["total"]["input_tokens"] == 500


def test_text_that_was_asked_for_stays_until_the_setting_is_lowered(
    cli, explain, session, workbench
):
    session(0)
    run_id = explain("--keep", "full")["run_id"]
    for seconds in ([0], [0, 10]):
        session(*seconds)
        explain(), cli("scan")
        run = workbench.load(run_id, text=True)
        assert [bool(step.body) for step in run.steps] == [True] * 2 * len(seconds)
    cli("config", "set", "scan.keep", "evidence")
    cli("scan")
    assert workbench.load(run_id).header.keep is Keep.EVIDENCE


def test_a_look_at_a_lower_level_leaves_the_run_alone(explain, session, workbench):
    session(0)
    run_id, look = explain()["run_id"], explain("--keep", "metadata")["run_id"]
    assert workbench.load(look).header.keep is Keep.METADATA
    assert workbench.load(run_id).header.keep is Keep.EXCERPTS


@pytest.mark.parametrize("seconds", [[0, 10], [0], [0, 20]], ids=["same", "shrunk", "changed"])
def test_at_metadata_no_text_of_a_run_or_its_review_stays(
    cli, explain, session, review, workbench, seconds
):
    session(0, 10)
    run_id = explain()["run_id"]
    review(run_id)
    add_experiment(workbench.store, run_id, Experiment("make rounding", "It passes."))
    session(*seconds)
    cli("config", "set", "scan.keep", "metadata")
    cli("scan")
    exports = (cli("export", run_id, "--as", kind, "--out", "-").stdout for kind in ("md", "json"))
    held = everything(workbench) + "".join(exports).encode()
    assert [word for word in (b"rounding", b"Invoice", b"Task") if word in held] == []
    assert workbench.store.verify() == []
    if 20 not in seconds:
        assert reviewed(explain(run_id))["turn"] == 2


def test_at_metadata_no_other_import_holds_the_words_of_a_review(
    cli, explain, session, review, workbench
):
    path = session(0, 10)
    review(explain()["run_id"])
    cli("import", path), cli("list")
    cli("config", "set", "scan.keep", "metadata")
    cli("scan")
    assert b"rounding" not in everything(workbench)


@pytest.mark.parametrize("by_path", [False, True])
def test_a_review_loses_a_word_that_a_later_turn_shows_to_be_a_secret(
    cli, explain, session, workbench, by_path
):
    secret = "marmalade" + "kettle"

    def write(*seconds):
        path = session(*seconds)
        text = path.read_text().replace("Invoice 10", secret)
        path.write_text(text.replace("Task 20", f"DB_PASSWORD={secret}"))
        return explain(*([path, "--keep", "excerpts"] if by_path else []))["run_id"]

    incident = {"kind": "incomplete", "step": 4, "quote": f"{secret} is ready"}
    answer = {"incidents": [incident | {"statement": f"It printed {secret} twice."}]}
    cli("review", write(0, 10), "--answer", "-", input=json.dumps(answer))
    exported = cli("export", write(0, 10, 20), "--as", "json", "--out", "-").stdout
    assert secret not in exported
    assert reviewed(json.loads(exported))["statement"] == "It printed … twice."
    assert by_path or secret.encode() not in everything(workbench)


def test_keep_last_keeps_the_session_that_was_worked_in_last(cli, explain, session, workbench):
    session(0, name="old")
    cli("scan")
    session(100, name="new")
    found = json.loads(cli("scan", "--json").stdout)["found"]
    cli("delete", "--keep-last", 1)
    assert workbench.store.ids() == [found[0]["run_id"]]
    assert found[0]["source"] == "new.jsonl"


def test_additions_follow_their_steps_when_others_come_between(
    cli, explain, session, subagent, review, workbench
):
    session(0, 10, delegates=True), subagent(1)
    run_id = explain()["run_id"]
    review(run_id, step=6)
    add_experiment(workbench.store, run_id, Experiment("make", "It fails from step 6 on.", 6))
    subagent(1, 2, 3)
    incident = reviewed(explain())
    assert (incident["turn"], incident["evidence"][0]["step"]) == (2, 8)
    assert incident["statement"] == STATEMENT.replace("4", "8")
    assert workbench.load(run_id).experiments == (
        Experiment("make", "It fails from step 8 on.", 8),
    )


@pytest.mark.parametrize("keep", list(Keep))
def test_every_import_of_a_session_shows_its_review(cli, explain, session, review, workbench, keep):
    review(session(0, 10))
    first = workbench.store.resolve("last")
    grown = explain(session(0, 10, 20), "--keep", keep)
    incident = reviewed(grown)
    assert (grown["run_id"] != first, incident["turn"]) == (True, 2)
    assert (incident["statement"] == STATEMENT) == (keep is not Keep.METADATA)
    cli("list")
    cli("delete", first)
    assert b"rounding" not in everything(workbench)


def test_a_review_is_not_shown_at_a_step_that_says_something_else(explain, session, review):
    path = session(0, 10)
    review(path)
    path.write_text(path.read_text().replace("is ready now", "failed"))
    assert [each for each in explain(path)["incidents"] if each["by"] != "rules"] == []


@pytest.mark.parametrize("name", ["trace.jsonl", "replay.py"])
@pytest.mark.parametrize("turn", [(), ("--turn", 2)])
def test_looking_at_a_session_or_its_export_changes_no_sum(
    cli, explain, session, review, tmp_path, name, turn
):
    def sums():
        return [cli(command, "--json").stdout for command in ("cost", "triage")]

    path = session(0, 10)
    review(explain()["run_id"])
    before = sums()
    cli("export", "last", "--out", tmp_path / name, *turn)
    explain(tmp_path / name), cli("timeline", path)
    assert sums() == before


def test_a_file_that_names_no_session_counts_once_at_two_levels(cli, tmp_path):
    usage = {"kind": "usage", "input_tokens": 10, "output_tokens": 1, "cost_usd": 0.5}
    trace = write_trace(tmp_path / "run.jsonl", prompt(), usage, reply())
    cli("import", trace), cli("import", trace, "--keep", "full")
    assert json.loads(cli("cost", "--all", "--json").stdout)["total"]["cost"]["cost_usd"] == 0.5


def test_looking_at_a_fork_whose_copy_has_new_times_changes_no_sum(cli, explain, home, project):
    def stamped(records, second):
        return [each | {"timestamp": homes.iso(second + at)} for at, each in enumerate(records)]

    turn, parent = homes.codex_turn(1, 100), homes.uuid7(0)
    homes.write(homes.codex_path(home, parent), stamped([homes.codex_header(project, 0), *turn], 0))
    header = homes.codex_header(project, 50, forked_from_id=parent)
    records = stamped([header, *turn, *homes.codex_turn(60, 200)], 50)
    fork = homes.write(homes.codex_path(home, homes.uuid7(50)), records)
    cli("scan")
    before = cli("cost", "--json").stdout
    assert (
        explain(fork)["totals"]["steps"]
        > explain("--run", json.loads(before)["sessions"][0]["run_id"])["totals"]["steps"]
    )
    assert cli("cost", "--json").stdout == before
