import re

import pytest

from rundebug import Event, Source
from rundebug.adapters import cursor as transcript
from rundebug.adapters import registry
from rundebug.adapters.discovery import find_sessions
from rundebug.adapters.files import traces_in
from support.agents import Prompt, cursor, cursor_call, cursor_line, text
from support.formats import EDITS, FAILS, PASSES, imported
from support.harnesses import events, kinds, only
from support.homes import write

ASKS = Prompt("Fix the sum in a.py.")
ENDED = {"type": "turn_ended", "status": "success"}
READS = cursor_call("Read", path="a.py")
PLAIN_TEXT = """user:
<user_query>
Run it.
</user_query>

assistant:
[Thinking] It needs a shell.
[Tool call] Shell
  command: pytest -q
  description: Run the tests

[Tool result] Shell

All pass.
"""


@pytest.mark.parametrize(
    "records",
    [
        cursor([ASKS, EDITS, "I fixed the sum, and all 12 tests pass."]),
        cursor([ASKS, "I wrote src/fixed.py, and the work is done."]),
        cursor([ASKS, *[FAILS] * 8, EDITS, "Done."]),
        [*cursor([ASKS]), *[READS] * 8, *cursor(["The fault is in `add_up` in lib/sums.py:12."])],
        [*cursor([ASKS]), cursor_call("CreatePlan", plan="First this."), ENDED],
    ],
    ids=["tests pass", "wrote", "repeats", "values", "ends on a call"],
)
def test_missing_results_are_a_gap_and_nothing_more(workbench, records):
    (run,) = imported(workbench, *records)
    diagnosis = workbench.explain(run.id)

    assert (diagnosis.verdict, diagnosis.findings, diagnosis.incidents) == ("no_findings", (), ())
    assert "results" in {gap.kind for gap in diagnosis.gaps}
    assert not any(step.succeeded or step.failed for step in run.steps)


def test_an_export_keeps_the_outcomes_unknown(workbench, cli, tmp_path):
    (run,) = imported(workbench, *cursor([ASKS, EDITS, "All tests pass."]))
    cli("export", run.id, "--as", "v1", "--out", tmp_path / "run.jsonl")
    (again,) = workbench.import_file(tmp_path / "run.jsonl")

    assert workbench.load(again).steps[1].status == "unknown"
    assert workbench.explain(again).verdict == "no_findings"


def test_a_transcript_that_stops_at_a_call_shows_no_hang(workbench):
    (run,) = imported(workbench, *cursor([ASKS, PASSES]))
    diagnosis = workbench.explain(run.id)

    assert [each.kind for each in diagnosis.hypotheses] == ["stopped_mid_turn"]
    assert "returned" not in diagnosis.summary
    assert diagnosis.totals.tool_errors is None


def test_a_check_with_an_unknown_outcome_still_ran(workbench):
    turn = [ASKS, EDITS, PASSES, "Fixed."]
    (run,) = imported(workbench, *cursor([*turn, Prompt("It still doesn't work."), "Sorry."]))

    (incident,) = workbench.explain(run.id).incidents
    assert "No check ran" not in incident.statement


def test_the_person_s_words_are_those_in_the_query():
    said = "<timestamp>Monday</timestamp>\n<user_query>\nGo\n</user_query>"
    found = events(transcript, cursor_line("user", text(said)), READS)

    assert kinds(found) == "note prompt call"
    assert [event.text for event in found[1:]] == ["Go", ""]


@pytest.mark.parametrize(
    ("error", "kind"), [("User aborted request", "interrupt"), ("Rate limit", "error")]
)
def test_a_turn_that_ends_badly_says_why(error, kind):
    assert kinds(events(transcript, ENDED | {"status": "error", "error": error})) == kind


def test_the_older_form_in_plain_text():
    source = Source(PLAIN_TEXT.encode())
    name, adapter = registry.choose(source)
    prompt, call, reply = only(Event, adapter.read(source))

    assert (name, prompt.text, reply.text) == ("cursor", "Run it.", "All pass.")
    assert (call.arguments["command"], call.place.line) == ("pytest -q", 8)


def test_a_folder_is_found_by_its_name_with_its_subagents(tmp_path, monkeypatch):
    app = tmp_path / "my_app.v2"
    (app / ".git").mkdir(parents=True)
    monkeypatch.setenv("CURSOR_DATA_DIR", str(tmp_path / "data"))

    def transcripts(folder):
        folder.mkdir(exist_ok=True)
        name = re.sub("[^a-zA-Z0-9]", "-", str(folder)[1:])
        return tmp_path / "data" / "projects" / name / "agent-transcripts"

    task = cursor_call("Task", prompt="Look around")
    write(transcripts(app) / "one" / "one.jsonl", [*cursor([ASKS]), task], modified=3)
    write(transcripts(app) / "one/subagents/sub.jsonl", cursor([Prompt("Look around")]), modified=3)
    write(transcripts(app / "src") / "flat.jsonl", cursor([ASKS]), modified=2)
    write(transcripts(tmp_path / "my_app.v2-other") / "other.jsonl", cursor([ASKS]), modified=1)

    found = find_sessions(app)
    assert [(each.session, each.folder) for each in found] == [
        ("one", str(app)),
        ("flat", str(app / "src")),
    ]
    assert [each.project for each in find_sessions(None)] == [str(app), str(app), f"{app}-other"]
    _, call, goal = only(Event, transcript.read(found[0].source()))
    assert traces_in(transcripts(app)) == [found[0].path]
    assert (goal.agent, goal.parent_call) == ("sub", call.call_id)
