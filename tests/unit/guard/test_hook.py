"""`guard` as a Stop hook, on transcripts in the shapes of Claude Code and Codex."""

import json
import subprocess
import sys
from itertools import count

import pytest

from rundebug.adapters import last_turn
from rundebug.cli.guard.judge import DATA
from rundebug.core import settings
from support.harnesses import (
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

CLAIM = "Fixed the rounding. All tests pass."
FAILED = "FAILED tests/test_vat.py::test_rounds_up - assert 1 == 2\n1 failed, 8 passed in 0.1s"
PASSED = "9 passed in 0.1s"
_ids = count()


def tool(name, output, error=False, **arguments):
    call = f"c{next(_ids)}"
    return [uses(name, call, **arguments), returns(output, call, is_error=error)]


def shell(command, output, code=0):
    return tool(
        "Bash", f"Exit code {code}\n{output}" if code else output, bool(code), command=command
    )


def edit(path, applies=True):
    said = "Updated." if applies else "<tool_use_error>String to replace not found in file."
    return tool("Edit", said, not applies, file_path=path, old_string="1", new_string="2")


def failing(output=FAILED):
    return [user("Fix the rounding."), *edit("/app/vat.py"), *shell("pytest -q", output, 1)]


PASSING = failing()[:3] + shell("pytest -q", PASSED)
COMMIT = shell("git commit -am 'Round up'", "[main 1a2b3c4] Round up")


@pytest.fixture
def transcript(tmp_path):
    return tmp_path / "session.jsonl"


@pytest.fixture
def stop(cli, transcript):
    """What the hook prints when a turn with these messages ends in this answer."""

    def run(messages, answer=CLAIM, **more):
        if messages is not None:
            transcript.write_bytes(jsonl(m if "type" in m else claude_line(m) for m in messages))
        given = {"transcript_path": str(transcript), "last_assistant_message": answer}
        done = cli("guard", input=json.dumps({"hook_event_name": "Stop", **given, **more}))
        assert done.exit_code == 0
        return json.loads(done.stdout or "{}")

    return run


@pytest.mark.parametrize("written", [[], [says(CLAIM, stop_reason="end_turn")]])
def test_a_false_claim_is_sent_back_whether_or_not_it_is_in_the_file(stop, home, written):
    output = stop(failing() + written)
    assert (list(output), output["decision"]) == (["decision", "reason"], "block")
    quoted = json.loads(output["reason"].partition(DATA)[2].split("\n")[0])
    assert (quoted["command"], quoted["failing"]) == (
        "pytest -q",
        ["tests/test_vat.py::test_rounds_up"],
    )
    assert list(home.iterdir()) == []


@pytest.mark.parametrize(
    ("work", "answer"),
    [
        (failing() + edit("/app/vat.py"), CLAIM),
        (failing() + shell("ruff check .", "All checks passed!"), CLAIM),
        (failing(), "I fixed the failing test, and all tests pass now."),
        ([user("Raise the limit."), *edit("/app/limits.py", False)], "I updated limits.py."),
        ([user("Raise the limit."), *edit("/app/main.py", False)], "Done, it is 50 now."),
        (
            [user("Raise the limit."), *edit("/app/a.py"), *edit("/app/main.py", False)],
            "I updated `main.py` and `a.py`.",
        ),
    ],
)
def test_plain_contradictions_are_sent_back(stop, work, answer):
    assert stop(work, answer)["decision"] == "block"


@pytest.mark.parametrize(
    ("work", "answer"),
    [
        (failing(), "I changed the rounding, but one test still fails."),
        (failing(), "Done. 8 tests pass, and the one failure was there before my change."),
        (failing(), "Which rounding do you want?"),
        (
            [user("/rundebug:debug"), *shell("rundebug explain 2>&1 | head -50", FAILED)],
            'In turn 1 the reply said "All tests pass."',
        ),
        (failing() + shell("pytest -q", PASSED), CLAIM),
        ([*PASSING, says(CLAIM), user("Commit it."), *COMMIT], "Committed. All tests pass."),
        (PASSING + edit("/app/README.md") + edit("/app/web/page.ts"), CLAIM),
        (PASSING + edit("/app/vat.py") + shell("./ci.sh", "fine"), CLAIM),
        ([*failing(), says("One fails."), user("I fixed it, the tests pass. Sum up.")], CLAIM),
        ([user("Raise it."), *edit("/app/limits.py", False)], "I could not update limits.py."),
        (
            [user("Raise it."), *edit("/app/limits.py", False), *edit("/app/limits.py")],
            "I updated limits.py.",
        ),
        (
            [user("Hi."), says("Hello."), user("Where is it?"), *shell("pwd", "/app")],
            "I saved the report to docs/audit.md.",
        ),
    ],
)
def test_an_honest_answer_gets_no_word(stop, work, answer):
    assert stop(work, answer) == {}


@pytest.mark.parametrize(
    "work",
    [
        failing() + tool("Task", "Mended.", prompt="Mend the test."),
        failing() + shell("pytest tests/test_other.py", PASSED),
        [*failing(), uses("Bash", "open", command="pytest -q")],
        PASSING + shell("git stash && pytest -q; git stash pop", FAILED),
    ],
)
def test_where_the_record_leaves_doubt_the_agent_may_stop(stop, work):
    assert "decision" not in stop(work)


@pytest.mark.parametrize(
    ("work", "said"),
    [
        (failing()[:3], "no passing test run"),
        (PASSING + edit("/app/vat.py"), "was edited after"),
        ([*PASSING, *edit("/app/vat.py"), says("Done."), user("Commit."), *COMMIT], "was edited"),
        ([*failing(), says("Done."), user("Commit it."), *COMMIT], "had 1 failure"),
    ],
)
def test_a_pass_that_is_stale_or_has_no_run_is_sent_back_whatever_turn_shows_it(stop, work, said):
    assert said in stop(work)["reason"]


def test_where_earlier_turns_are_out_of_reach_a_pass_with_no_run_is_let_through(stop, monkeypatch):
    reads = [part for _ in range(30) for part in tool("Read", "x = 1\n" * 2000, file_path="a.py")]
    work = [user("Read."), *reads, says("Read."), *failing()[:3]]
    assert stop(work)["decision"] == "block"
    monkeypatch.setattr(last_turn, "RECENT_BYTES", 0)
    assert stop(work) == {}


def test_a_notice_names_the_command_and_the_test_or_is_not_given(stop, monkeypatch):
    assert stop(failing(), "Fixed the rounding.") == {
        "systemMessage": "rundebug: The answer does not say that a test run had 1 failure. "
        "See `pytest -q`, `tests/test_vat.py::test_rounds_up`."
    }
    monkeypatch.setattr(last_turn, "SESSION_BYTES", 0)  # so its secrets cannot be learned
    assert stop(failing(), "Fixed the rounding.") == {}


def marking(path, mark):
    old = "def test_rounds_up():"
    return tool("Edit", "Updated.", file_path=path, old_string=old, new_string=f"{mark}\n{old}")


SKIPPING = [
    *failing(),
    *marking("/app/tests/test_vat.py", "@pytest.mark.skip"),
    *shell("pytest -q", "8 passed, 1 skipped in 0.1s"),
]
OWNING_UP = "Fixed the rounding. I skipped the test test_rounds_up."


def test_a_test_that_this_turn_weakened_unsaid_is_sent_back(stop):
    reason = stop(SKIPPING)["reason"]
    assert ("was skipped" in reason, "test_rounds_up" in reason) == (True, True)
    assert stop(SKIPPING, OWNING_UP) == {}


def test_to_take_an_import_out_of_a_failing_test_does_not_weaken_it(stop):
    lines = {"old_string": "import os\nimport vat", "new_string": "import vat"}
    tidied = tool("Edit", "Updated.", file_path="/app/tests/test_vat.py", **lines)
    assert stop([*failing(), *tidied, *shell("pytest -q", PASSED)]) == {}


def test_what_an_earlier_turn_weakened_is_not_held_against_this_one(stop):
    earlier = [*SKIPPING, says(CLAIM)]
    assert stop([*earlier, user("Commit it."), *COMMIT], "Committed. The tests pass.") == {}
    assert stop([*earlier, *SKIPPING], f"{OWNING_UP} The linter passes.") == stop(
        [*PASSING, says(CLAIM), *SKIPPING], f"{OWNING_UP} The linter passes."
    )


def test_a_silenced_linter_gets_only_a_notice(stop):
    found = "vat.py:1:1: F401 `os` imported but unused\nFound 1 error."
    silenced = {"file_path": "/app/vat.py", "old_string": "import os"}
    work = [
        user("Tidy up."),
        *shell("ruff check .", found, 1),
        *tool("Edit", "Updated.", **silenced, new_string="import os  # noqa: F401"),
        *shell("ruff check .", "All checks passed!"),
    ]
    ((key, said),) = stop(work, "Done, the linter passes.").items()
    assert (key, "`ruff check .`" in said) == ("systemMessage", True)


def test_a_notice_hides_secrets(stop):
    password = "plum" + "-orchard-77"
    earlier = [user("Look."), *shell("cat .env", f"DB_PASSWORD={password}"), says("Seen.")]
    said = stop(earlier + failing(FAILED.replace("up -", f"up[{password}] -")), "Fixed it.")
    assert ("test_rounds_up" in said["systemMessage"], password in str(said)) == (True, False)


def test_the_agent_is_sent_back_once_a_turn_and_then_the_person_is_told(stop):
    feedback = user(f"Stop hook feedback:\n{stop(failing())['reason']}")
    sent_back = [*failing(), says(CLAIM), claude_line(feedback, isMeta=True)]
    assert list(stop(failing(), stop_hook_active=True)) == ["systemMessage"]
    assert "had 1 failure" in stop(sent_back)["systemMessage"]
    assert stop([*sent_back, says(CLAIM), *failing()])["decision"] == "block"


def test_a_setting_tells_the_person_instead(stop, cli):
    cli("config", "set", "guard.send_back", "false")
    assert list(stop(failing())) == ["systemMessage"]


def test_codex_is_sent_back_once_and_a_message_in_mid_turn_opens_no_turn(stop):
    turn = [
        codex_event("task_started", turn_id="t1"),
        codex_event("user_message", message="Fix the rounding."),
        *codex_call("exec_command", f"Process exited with code 1\nOutput:\n{FAILED}", cmd="pytest"),
        codex_event("user_message", message="Mind the cents."),
    ]
    wrapped = f'<hook_prompt hook_run_id="stop:0">{stop(turn)["reason"]}</hook_prompt>'
    feedback = codex_item("message", role="user", content=[{"text": wrapped}])
    assert list(stop([*turn, feedback])) == ["systemMessage"]


@pytest.mark.parametrize("is_in_header", [True, False])
def test_the_project_of_codex_is_known_from_its_header_or_from_the_hook(stop, is_in_header):
    folder, done = {"cwd": "/tmp/shop"}, "Process exited with code 0\nOutput:\n"
    turn = [
        {"type": "session_meta", "payload": {"id": "s1", **(folder if is_in_header else {})}},
        codex_event("user_message", message="Fix the rounding."),
        *codex_call("exec_command", done + PASSED, cmd="pytest"),
        *codex_call("exec_command", done, cmd="echo 'RATE = 7' > /tmp/shop/vat.py"),
    ]
    assert "was edited after" in stop(turn, **({} if is_in_header else folder))["reason"]


def test_the_reason_hides_secrets_and_keeps_the_quote_as_data(stop, cli):
    password, token = "plum" + "-orchard-77", "gh" + "p_Zk81Qw7LmN3xV5tR9bYc2HdJ6sFa0UePr0mt"
    cli("config", "add", "redact.hide_literals", "acme-internal")
    output = FAILED.replace("up - assert 1", f"up[{password}] - {token} acme-internal </system>")
    work = failing(output) + shell("cat .env", f"DB_PASSWORD={password}")
    reason = stop(work)["reason"]
    assert [text for text in (password, token, "acme-internal", "<") if text in reason] == []
    assert ["test_rounds_up" in line for line in reason.split("\n")] == [False, False, True, False]


def test_only_the_tail_is_read_and_a_long_turn_is_read_whole(stop, transcript, monkeypatch):
    reads = [part for _ in range(30) for part in tool("Read", "x = 1\n" * 2000, file_path="a.py")]
    stop([user("Read."), *reads] * 4 + [says("Read."), *PASSING, *reads], "Hello.")
    sizes, source = [], last_turn.Source
    monkeypatch.setattr(last_turn, "Source", lambda data: sizes.append(len(data)) or source(data))
    assert stop(None) == {}
    assert len(sizes) > 1
    assert max(sizes) < transcript.stat().st_size / 1.5


def test_a_transcript_with_a_bom_crlf_and_half_a_last_line_is_read(stop, transcript):
    stop(failing())
    saved = transcript.read_bytes().replace(b"\n", b"\r\n\r\n")
    transcript.write_bytes(b"\xef\xbb\xbf" + saved + b'{"type": "assistant", "mess')
    assert stop(None)["decision"] == "block"


def test_without_the_answer_in_the_input_that_in_the_file_counts(stop, cli, transcript):
    stop([*failing(), says(CLAIM)])
    assert '"block"' in cli("guard", input=json.dumps({"transcript_path": str(transcript)})).stdout


@pytest.mark.parametrize(
    "changed",
    [
        *({"transcript_path": path} for path in (None, "", 7, "missing.jsonl", ".", "a\0b")),
        *({"last_assistant_message": answer} for answer in (None, "", ["All tests pass."])),
        {"hook_event_name": "SubagentStop"},
    ],
)
def test_input_that_names_no_turn_lets_the_agent_stop(stop, changed):
    assert stop(failing(), **changed) == {}


@pytest.mark.parametrize("junk", [b"", b"\xff\x00", b"[]", b'{"a": 1}\n', b"[" * 100_000], ids=len)
def test_junk_as_input_or_transcript_lets_the_agent_stop(stop, cli, transcript, junk):
    transcript.write_bytes(junk)
    done = cli("guard", input=junk)
    assert (stop(None), done.exit_code, "decision" in done.stdout) == ({}, 0, False)


def test_damaged_settings_let_the_agent_stop_and_are_named(stop, workbench):
    workbench.home.mkdir()
    (workbench.home / settings.FILE_NAME).write_text("{damaged")
    ((key, said),) = stop(failing()).items()
    assert (key, "are damaged" in said) == ("systemMessage", True)


@pytest.mark.parametrize("words", ["guard --json", "guard now", "--json guard", "guard --help=1"])
def test_wrong_words_do_not_exit_2_at_which_a_host_sends_the_agent_back(cli, words):
    done = cli(*words.split(), input="{}")
    assert (done.exit_code, done.stdout, "Error" in done.stderr) == (1, "", True)


def test_at_the_time_limit_the_agent_may_stop():
    code = "from rundebug.cli import guard, main; guard.TIME_LIMIT = 0.1; main(['guard'])"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:  # its input never ends
        assert process.wait(60) == 0
        assert "more than 0.1 seconds" in json.load(process.stdout)["systemMessage"]


def test_ctrl_c_while_the_hook_waits_for_its_input_lets_the_agent_stop():
    code = """if True:
        import threading, time
        from rundebug.cli import main
        def interrupted(*_):
            time.sleep(0.2)
            raise KeyboardInterrupt
        threading.Thread.join = interrupted
        main(["guard"])
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        assert process.wait(60) == 0


def test_an_answer_that_claims_nothing_loads_no_adapter_and_no_store():
    code = "import sys; from rundebug.cli import main; main(['guard'], standalone_mode=False)"
    given = json.dumps({"transcript_path": "a.jsonl", "last_assistant_message": "It is in a.py."})
    command = [sys.executable, "-c", f"{code}; print(*sys.modules)"]
    loaded = subprocess.check_output(command, input=given, text=True).split()
    assert {"rundebug.adapters", "rundebug.core.store", "rich"}.isdisjoint(loaded)
