import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from rundebug import Event, Gap, RundebugError, Source, Usage
from rundebug.adapters import opencode as export
from rundebug.adapters.discovery import find_sessions
from support.agents import (
    APP,
    Prompt,
    ms,
    opencode,
    opencode_database,
    opencode_export,
    opencode_message,
    opencode_tool,
    text,
)
from support.harnesses import events, items, jsonl, kinds, only

ASKS = opencode_message("user", text("Go"))
REJECTED = "The user rejected permission to use this specific tool call"
WRITER = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.execute("UPDATE part SET data = replace(data, 'Done.', 'Changed.')")
db.execute("UPDATE message SET time_updated = time_updated + 1")
print(flush=True)
sys.stdin.read()
"""


def after_a_prompt(*parts, **info):
    return events(export, opencode_export(ASKS, opencode_message("assistant", *parts, **info)))[1:]


@pytest.mark.parametrize(
    ("counts", "output"),
    [({"total": 130}, 30), ({"total": 150}, 50), ({}, 30), ({"reasoning": 40}, 70)],
)
def test_reasoning_counts_once_in_every_version(counts, output):
    tokens = {"input": 60, "cache": {"read": 40}, "output": 30, "reasoning": 20, **counts}
    again = {"type": "step-finish", "tokens": tokens}
    reply = opencode_message("assistant", again, tokens=tokens, cost=0)

    (usage,) = only(Usage, items(export, opencode_export(reply)))
    assert (usage.tokens.input, usage.tokens.output, usage.cost_usd) == (100, output, None)


@pytest.mark.parametrize(
    ("error", "status", "expected"),
    [
        ("Error: Tool execution aborted", "cancelled", "call"),
        (f"{REJECTED}.", "denied", "call interrupt"),
        (f"{REJECTED} with the following feedback: use make", "denied", "call prompt"),
        ("The user has specified a rule which prevents you", "denied", "call"),
    ],
)
def test_a_stopped_call_says_who_stopped_it(error, status, expected):
    found = after_a_prompt(opencode_tool("bash", "error", error=error))

    assert (found[0].result.status, kinds(found)) == (status, expected)
    assert "use make" not in found[0].result.text


def test_an_early_message_of_several_steps_is_several_requests():
    finish = {"type": "step-finish", "tokens": {"input": 100, "output": 10}}
    parts = opencode_tool("read"), finish, text("Done."), finish
    message = opencode_message(
        "assistant", *parts, tokens=finish["tokens"], time={"completed": ms(1)}
    )
    found = items(export, opencode_export(message))

    assert (kinds(found), found[-1].stop, len(only(Usage, found))) == ("call reply", None, 2)


def test_an_aborted_request_is_an_interrupt():
    assert (
        kinds(after_a_prompt(text("I"), error={"name": "MessageAbortedError"})) == "reply interrupt"
    )


def test_the_person_s_own_command_is_no_call():
    marker = text("The following tool was executed by the user") | {"synthetic": True}
    ran = opencode_message("assistant", opencode_tool("bash", input={"command": "ls"}, output="a"))
    found = events(export, opencode_export(opencode_message("user", marker), ran))

    assert (kinds(found), found[1].text) == ("note note", "ls\na")


def test_a_prompt_that_was_queued_during_a_call_opens_no_turn():
    busy = opencode_message("assistant", opencode_tool("read"), finish="tool-calls")
    busy["info"]["time"]["completed"] = ms(5)
    typed = [opencode_message("user", text("No"), second=second) for second in (4, 6)]

    found = [events(export, opencode_export(busy, each))[-1] for each in typed]
    assert [event.mid_turn for event in found] == [True, False]


def test_a_fork_imported_by_itself_has_its_copy_and_says_so():
    fork = opencode_export(
        ASKS, opencode_message("user", text("On"), second=9), time={"created": ms(5)}
    )

    for own_turns, expected in ((False, "prompt prompt"), (True, "prompt")):
        found = list(export.read(Source(jsonl([fork]), own_turns=own_turns)))
        assert (kinds(found), only(Gap, found)[0].kind) == (expected, "forked")


@pytest.fixture
def database(home):
    exports = opencode([Prompt("Go"), "Done."])
    exports.append(opencode_export(ASKS, id="ses_other", directory="/nowhere/other"))
    return opencode_database(home / ".local/share/opencode/opencode.db", exports)


def files_beside(path):
    return {
        each.name: (each.read_bytes(), each.stat().st_mtime_ns) for each in path.parent.iterdir()
    }


def read_untouched(database):
    """The project's session, after checking that finding and reading it changed nothing."""
    before = files_beside(database)
    (found,) = find_sessions(Path(APP))
    said = [event.text for event in export.read(found.source()) if hasattr(event, "text")]
    assert files_beside(database) == before
    return said, found.stamp


def test_a_closed_database_gets_no_side_files(database):
    assert read_untouched(database)[0] == ["Go", "Done."]
    assert list(files_beside(database)) == ["opencode.db"]


@pytest.mark.parametrize("killed", [False, True], ids=["open", "killed"])
def test_what_is_only_in_the_log_is_read_without_touching_it(database, killed):
    _, stamp = read_untouched(database)
    command = [sys.executable, "-c", WRITER, database]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        if killed:
            writer.kill()
            writer.wait()
        said, later = read_untouched(database)

    assert said == ["Go", "Changed."]
    assert later != stamp


def test_a_damaged_database_is_named_and_skipped(database, cli):
    database.write_bytes(b"not a database" * 100)

    result = cli("scan", "--all")
    assert result.exit_code == 0
    assert "cannot be read as OpenCode's database" in " ".join(result.stderr.split())


def test_a_database_given_as_a_file_points_to_scan(database, workbench):
    with pytest.raises(RundebugError, match="rundebug scan"):
        workbench.import_file(database)


def test_a_later_version_s_tables_are_named_and_hide_the_stale_sessions(database, cli):
    with closing(sqlite3.connect(database)) as db:
        db.execute("CREATE TABLE session_v3 (id)")

    result = cli("scan", "--all", "--json")
    assert [each["state"] for each in json.loads(result.stdout)["found"]] == ["skipped"]
    assert "does not know its tables" in " ".join(result.stderr.split())


def test_the_files_of_an_early_version_are_named_in_their_project_only(home):
    folder = home / ".local/share/opencode/storage/session/abc"
    folder.mkdir(parents=True)
    (folder / "ses_one.json").write_text(json.dumps({"directory": APP}))

    assert find_sessions(Path("/nowhere/other")) == []
    with pytest.raises(RundebugError, match=r"before version 1\.2"):
        find_sessions(Path(APP))[0].source()


def test_version_2_gives_the_reason_for_a_rejection_as_its_error():
    error = {"type": "permission.rejected", "message": "Use make instead."}
    call = {"type": "tool", "name": "shell", "state": {"status": "error", "error": error}}
    message = {"type": "assistant", "time": {}, "content": [call]}
    found = export.read(Source(jsonl([opencode_export(message)])))

    denied, reason = only(Event, list(found))
    assert (denied.result.status, reason.text, reason.mid_turn) == (
        "denied",
        error["message"],
        True,
    )


def test_a_removed_worktree_s_session_belongs_to_the_project_that_opencode_names(database, home):
    (home / "app/.git").mkdir(parents=True)
    (home / "app/.git/config").write_text('[remote "origin"]\nurl = https://git.example/a/b\n')
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("CREATE TABLE project AS SELECT 'p' AS id, ? AS worktree", [str(home / "app")])
        db.execute("ALTER TABLE session ADD project_id")
        db.execute("UPDATE session SET project_id = 'p' WHERE id = 'ses_other'")

    assert [each.session for each in find_sessions(home / "app")] == ["ses_other"]
