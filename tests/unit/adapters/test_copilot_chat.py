import json

import pytest

from rundebug import Event, Source
from rundebug.adapters import copilot_chat
from rundebug.adapters.discovery import find_sessions
from rundebug.adapters.tools import describe
from support.formats import imported
from support.harnesses import jsonl

EDIT = {"filePath": "/nowhere/app/a.py", "oldString": "x = 1", "newString": "x = 2"}


def chat(*requests):
    return {"responderUsername": "GitHub Copilot", "sessionId": "one", "requests": list(requests)}


def result(*calls, answer="Done.", **more):
    """A call is its tool, its arguments and what it answered."""
    rounds = [
        {"toolCalls": [{"id": f"c{n}", "name": tool, "arguments": json.dumps(given)}]}
        for n, (tool, given, _) in enumerate(calls)
    ]
    results = {f"c{n}": {"content": [{"value": call[2]}]} for n, call in enumerate(calls)}
    metadata = {"toolCallRounds": [*rounds, {"response": answer}], "toolCallResults": results}
    return {"metadata": metadata, **more}


def request(text, **more):
    return {"requestId": text, "message": {"text": text}, **more}


def terminal(command, code=None):
    data = {"commandLine": {"original": command}, "terminalCommandState": {"exitCode": code}}
    return {
        "kind": "toolInvocationSerialized",
        "toolId": "run_in_terminal",
        "toolSpecificData": data,
    }


def events(*records):
    return [each for each in copilot_chat.read(Source(jsonl(records))) if isinstance(each, Event)]


def test_changes_are_replayed_and_cited_where_they_stand():
    found = events(
        {"kind": 0, "v": chat(request("One"))},
        {"kind": 1, "k": ["requests", 0, "result"], "v": result(answer="First.")},
        {"kind": 2, "k": ["requests"], "v": [request("Taken back")]},
        {"kind": 1, "k": ["requests", 1, "modelState"], "v": {"value": 2}},
        {"kind": 2, "k": ["requests"], "i": 1, "v": [request("Two", response=[{"value": "Sec"}])]},
        {"kind": 2, "k": ["requests", 1, "response"], "i": 0, "v": [{"value": "Second."}]},
    )

    assert [(each.kind, each.text, each.place.line) for each in found] == [
        *[("prompt", "One", 1), ("reply", "First.", 2)],
        *[("prompt", "Taken back", 3), ("interrupt", "", 3)],
        *[("prompt", "Two", 5), ("reply", "Second.", 6)],
    ]


def test_a_click_on_try_again_opens_no_turn():
    failed = request("Go", result={"errorDetails": {"message": "No network"}})
    again = request("@agent Try Again", confirmation="Try Again", result=result())

    assert [each.kind for each in events(chat(failed))] == ["prompt", "error"]
    assert [each.kind for each in events(chat(failed, again))] == ["prompt", "retry", "reply"]


@pytest.mark.parametrize(
    ("said", "code", "expected"),
    [
        ("no", 1, ("error", 1, "no")),
        ("no\n\nCommand exited with code 2", None, ("error", 2, "no")),
        ("Command produced no output", 0, ("ok", 0, "")),
        ("Command is running in terminal with ID=7", None, ("running", None)),
        ("The user chose to skip the tool call, they want to", None, ("denied", None)),
        (
            {"node": {"children": [{"text": "a"}, {"text": "b", "lineBreakBefore": True}]}},
            0,
            ("ok", 0, "a\nb"),
        ),
    ],
)
def test_a_command_s_outcome(said, code, expected):
    ran = result(("run_in_terminal", {"command": "make"}, said))
    _, call, _ = events(chat(request("Go", result=ran, response=[terminal("make", code)])))

    assert (call.result.status, call.result.exit_code, call.result.text)[
        : len(expected)
    ] == expected


@pytest.mark.parametrize(
    ("check", "verdict"),
    [
        (("run_in_terminal", {"command": "pytest"}, "1 failed, 2 passed in 0.1s"), "failed"),
        (("run_in_terminal", {"command": "pytest"}, "3 passed in 0.1s"), "no_findings"),
        (("runTests", {}, "<summary passed=3 failed=0 />"), "no_findings"),
    ],
)
def test_a_claim_is_held_against_the_last_check(workbench, check, verdict):
    work = result(("replace_string_in_file", EDIT, "Edited."), check, answer="All tests pass.")
    (run,) = imported(workbench, chat(request("Fix the sum.", result=work)))
    diagnosis = workbench.explain(run.id)

    assert (diagnosis.format, diagnosis.verdict) == ("copilot-chat", verdict)
    assert bool(diagnosis.incidents or diagnosis.risks) == (verdict == "failed")


def test_one_call_can_edit_several_files():
    given = {"replacements": [EDIT, EDIT | {"filePath": "b.py"}]}

    edits = describe("multi_replace_string_in_file", given).edits
    assert [(each.path, each.new) for each in edits] == [
        (EDIT["filePath"], "x = 2"),
        ("b.py", "x = 2"),
    ]


def test_a_workspace_names_the_project_of_its_chats(home):
    project, storage = home / "my app", copilot_chat.places()[0] / "workspaceStorage"
    for name, folder in (("ours", project), ("other", home / "other")):
        (storage / name / "chatSessions").mkdir(parents=True)
        (storage / name / "workspace.json").write_text(json.dumps({"folder": folder.as_uri()}))
        (storage / name / "chatSessions" / f"{name}.json").write_text(json.dumps(chat()))

    assert [(each.session, each.folder) for each in find_sessions(project)] == [
        ("ours", str(project))
    ]
    assert len(find_sessions(None)) == 2
