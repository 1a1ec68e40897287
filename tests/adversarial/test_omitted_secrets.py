"""A password is labelled only in what a run leaves out, and a failing test prints it bare."""

import json

import pytest

from rundebug.cli.guard import judge
from rundebug.hermes_adapter.guard import Guard
from support import agents, formats, homes
from support.formats import iso
from support.harnesses import (
    answers,
    calls,
    claude_line,
    codex_call,
    codex_event,
    codex_item,
    jsonl,
    returns,
    says,
    user,
    uses,
)
from support.homes import codex_header, codex_path, uuid7, write
from support.stored import files_in

PASSWORD = "plum" + "-orchard-77"
LABELLED = f"Use DB_PASSWORD={PASSWORD} for staging."
OUTPUT = f"FAILED test_db.py::test_login - refused {PASSWORD} twice\n1 failed in 0.1s"
FAILS = formats.Command("pytest -q", OUTPUT, 1)
CLAIM = "All tests pass."
SUMMARY = "This session is being continued from a previous conversation."


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "billing" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "billing")
    return tmp_path / "billing"


@pytest.fixture
def is_hidden(cli, workbench):
    """Whether the failure is shown, and the password is not shown, exported or stored."""

    def check(*selection):
        done = [cli("explain", *selection), cli("export", "last", "--as", "v1", "--out", "-")]
        assert [each.exit_code for each in done] == [0, 0]
        shown = "".join(each.stdout for each in done)
        assert "refused" in shown
        stored = b"".join(files_in(workbench.home).values())
        return PASSWORD not in shown and PASSWORD.encode() not in stored

    return check


def claude(*messages, **more):
    return [claude_line(message, **more) for message in messages]


def claude_failure(**more):
    ran = [uses("Bash", command="pytest -q"), returns(f"Exit code 1\n{OUTPUT}", is_error=True)]
    return claude(user("Fix the tests."), *ran, says(CLAIM), **more)


def codex_failure(second):
    ran = codex_call("exec_command", f"Process exited with code 1\nOutput:\n{OUTPUT}", cmd="pytest")
    return homes.codex_turn(second, 200, *ran, codex_item("message", **says(CLAIM)))


def codex_first_turn():
    return homes.codex_turn(1, 100, codex_event("user_message", message=LABELLED))


def claude_fork(home, project, after_compaction=False):
    said = {"cwd": str(project), "timestamp": homes.iso(0)}
    first = claude(user(LABELLED), says("Noted."), **said)
    summary = claude(user(SUMMARY), isCompactSummary=True, **said | {"timestamp": homes.iso(5)})
    write(homes.claude_path(home, project, "parent"), first + summary, 10)
    own = claude_failure(**said | {"timestamp": homes.iso(20)})
    copy = summary if after_compaction else first
    return write(homes.claude_path(home, project, "fork"), copy + own, 30)


def claude_fork_after_compaction(home, project):
    return claude_fork(home, project, after_compaction=True)


def codex_fork(home, project):
    header = codex_header(project, 10, forked_from_id=uuid7(0))
    return write(codex_path(home, uuid7(10)), [header, *codex_first_turn(), *codex_failure(11)])


def codex_fork_without_a_copy(home, project):
    write(codex_path(home, uuid7(0)), [codex_header(project, 0), *codex_first_turn()], 0)
    for second, parent, turn in ((5, 0, homes.codex_turn(6, 150)), (10, 5, codex_failure(11))):
        origin = {"forked_from_id": uuid7(parent), "history_base": {"thread_id": uuid7(parent)}}
        records = [codex_header(project, second, **origin), *turn]
        path = write(codex_path(home, uuid7(second), f"2026/06/{second:02}"), records, second)
    return path


def pi_fork(home, project):
    header, copy, *own = agents.pi([agents.Prompt(LABELLED), agents.Prompt("Fix."), FAILS, CLAIM])
    header |= {"cwd": str(project), "parentSession": "parent.jsonl", "timestamp": iso(5)}
    own = [each | {"timestamp": iso(6)} for each in own]
    write(home / ".pi/agent/sessions/fork.jsonl", [header, copy, *own])


def droid_fork(home, project):
    header, copy, *own = agents.droid(
        [agents.Prompt(LABELLED), agents.Prompt("Fix."), FAILS, CLAIM]
    )
    header |= {"cwd": str(project), "forkedAtMessageId": "m1"}
    write(home / ".factory/sessions/one.jsonl", [header, copy | {"id": "m1"}, *own])


def opencode_fork(home, project):
    (export,) = agents.opencode([agents.Prompt(LABELLED), agents.Prompt("Fix."), FAILS, CLAIM])
    export["info"] |= {"directory": str(project), "time": {"created": agents.ms(5)}}
    for second, message in enumerate(export["messages"][1:], 6):
        message["info"]["time"]["created"] = agents.ms(second)
    agents.opencode_database(home / ".local/share/opencode/opencode.db", [export])


def cline_fork(home, project):
    (session,) = agents.cline([agents.Prompt(LABELLED), agents.Prompt("Fix."), FAILS, CLAIM])
    session["messages"][0]["ts"] = agents.ms(1)
    folder = home / ".cline/data/sessions/one"
    write(folder / "one.messages.json", [session])
    write(folder / "one.json", [{"cwd": str(project), "metadata": {"fork": {"forkedAt": iso(5)}}}])


@pytest.mark.parametrize("scans", [False, True])
@pytest.mark.parametrize(
    "fork",
    [
        *(claude_fork, claude_fork_after_compaction, codex_fork, codex_fork_without_a_copy),
        *(pi_fork, droid_fork, opencode_fork, cline_fork),
    ],
)
def test_a_fork_hides_what_its_parent_labelled(cli, home, project, is_hidden, fork, scans):
    fork(home, project)
    if scans:
        assert cli("scan").exit_code == 0
    assert is_hidden()


def queued(operation, **more):
    return {"type": "queue-operation", "operation": operation, **more}


FILE = "".join(f"setting_{number} = on\n" for number in range(40))
LEFT_OUT = {
    "taken back": jsonl([queued("enqueue", content=LABELLED), queued("popAll")]),
    "unknown record": jsonl([{"type": "novel", "parts": [{"said": LABELLED}]}]),
    "labelled field": jsonl([{"type": "novel", "env": {"DB_PASSWORD": PASSWORD}}]),
    "name and value": jsonl([{"type": "novel", "name": "DB_PASSWORD", "value": PASSWORD}]),
    "words of a command": jsonl([{"type": "novel", "argv": ["db", "--password", PASSWORD]}]),
    "JSON in a string": jsonl([{"type": "novel", "body": json.dumps({"password": PASSWORD})}]),
    "progress": jsonl(
        [{"type": "progress", "data": {"agentId": "a1", "message": claude_line(user(LABELLED))}}]
    ),
    "original of an edit": jsonl(
        claude_line(returns("Updated."), toolUseResult={"originalFile": text})
        for text in (FILE, f"{FILE}DB_PASSWORD={PASSWORD}\n{FILE}")
    ),
    "damaged line": jsonl(claude(user(f"First,\n{LABELLED}")))[:-12] + b"\n",
    "plain line": LABELLED.encode() + b"\n",
}


@pytest.mark.parametrize("left_out", LEFT_OUT.values(), ids=LEFT_OUT)
def test_what_an_adapter_passes_over_teaches_the_redactor(tmp_path, is_hidden, left_out):
    assert is_hidden(write(tmp_path / "run.jsonl", left_out + jsonl(claude_failure())))


def test_with_no_label_anywhere_the_password_would_show(tmp_path, is_hidden):
    assert not is_hidden(write(tmp_path / "run.jsonl", claude_failure()))


def test_a_last_line_that_is_cut_off_teaches_the_redactor(tmp_path, is_hidden):
    assert is_hidden(
        write(tmp_path / "run.jsonl", jsonl(claude_failure() + claude(user(LABELLED)))[:-9])
    )


@pytest.mark.parametrize("writer", formats.WRITERS)
def test_a_field_that_no_adapter_knows_teaches_the_redactor(tmp_path, is_hidden, writer):
    first, *rest = writer([FAILS], CLAIM)
    path = tmp_path / "run.json"
    path.write_bytes(formats.as_bytes([first | {"novel": LABELLED}, *rest]))
    assert is_hidden(path)


@pytest.mark.parametrize("order", [1, -1])
def test_one_run_of_a_file_teaches_the_others(cli, tmp_path, workbench, order):
    (labels,), (shows,) = agents.opencode([agents.Prompt(LABELLED)]), agents.opencode([FAILS])
    labels["info"]["id"] = "ses_two"
    cli("import", write(tmp_path / "runs.jsonl", [labels, shows][::order]))
    stored = b"".join(files_in(workbench.home).values())
    assert (b"refused" in stored, PASSWORD.encode() in stored) == (True, False)


def test_ids_in_unread_records_stay_readable(cli, tmp_path):
    commit = "9f2c41d07be35a68c1d94e0b7a3f5c82d6e1b049"
    ids = {"type": "novel", "key": commit, "state": {"signature": commit, "session_id": commit}}
    ran = [uses("Bash", command=f"git show {commit}"), returns("Exit code 1\nfatal", is_error=True)]
    path = write(tmp_path / "run.jsonl", [ids, *claude(user("Look."), *ran)])
    assert commit in cli("timeline", path, "--json").stdout


@pytest.fixture
def reason(cli):
    def ask(path):
        given = {"transcript_path": str(path), "last_assistant_message": CLAIM}
        return json.loads(cli("guard", input=json.dumps(given)).stdout)["reason"]

    return ask


def long_claude_session(home, project):
    filler = claude(user("Read."), says("x = 1\n" * 100_000))
    return write(
        home / "run.jsonl", claude(user(LABELLED), says("Noted.")) + filler + claude_failure()
    )


@pytest.mark.parametrize("session", [long_claude_session, codex_fork, codex_fork_without_a_copy])
def test_the_guard_knows_the_whole_session_when_it_quotes(
    home, project, reason, session, monkeypatch
):
    monkeypatch.setattr(judge, "LEARNING_SECONDS", 600)  # however busy this machine is
    said = reason(session(home, project))
    assert ("refused" in said, PASSWORD in said) == (True, False)


def quotes_nothing(said):
    return "test run had 1 failure" in said and judge.DATA not in said


def test_the_guard_quotes_nothing_when_time_runs_out(home, project, reason, monkeypatch):
    monkeypatch.setattr(judge, "LEARNING_SECONDS", -1)
    assert quotes_nothing(reason(long_claude_session(home, project)))


def test_the_guard_quotes_nothing_when_earlier_turns_are_out_of_reach(home, project, reason):
    assert quotes_nothing(reason(claude_fork_after_compaction(home, project)))
    fork = codex_fork_without_a_copy(home, project)
    codex_path(home, uuid7(0)).unlink()
    assert quotes_nothing(reason(fork))


def sent_back_in_hermes(cli, *earlier):
    cli("config", "set", "guard.hermes", "true")
    ran = [calls("terminal", command="pytest"), answers({"output": OUTPUT, "exit_code": 1})]
    hooks = Guard().hooks()
    hooks["pre_api_request"](session_id="one", conversation_history=[*earlier, user("Fix."), *ran])
    return hooks["pre_verify"](session_id="one", final_response=CLAIM)["message"]


def test_the_guard_in_hermes_knows_earlier_turns_or_quotes_nothing(cli):
    said = sent_back_in_hermes(cli, user(LABELLED), says("Noted."))
    assert ("refused" in said, PASSWORD in said) == (True, False)
    assert quotes_nothing(sent_back_in_hermes(cli, user("[CONTEXT SUMMARY]: So far"), says("Go.")))
