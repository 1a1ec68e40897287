import pytest
from msgspec.structs import asdict, replace

from rundebug import About, Source
from rundebug.adapters import registry
from support.formats import codex_exec, gemini_lines
from support.harnesses import (
    codex_call,
    codex_event,
    hermes_session,
    jsonl,
    only,
    says,
    stream_line,
    user,
)
from support.homes import claude_turn, codex_header, codex_path, codex_turn, uuid7, write

APP = "/nowhere/app"
TURN = claude_turn(APP, "one")
OWN_SUMMARY = {"type": "summary", "summary": "Own", "leafUuid": TURN[1]["uuid"]}
OTHER_SUMMARY = {"type": "summary", "summary": "Other", "leafUuid": "elsewhere"}
AI, CUSTOM = {"type": "ai-title", "aiTitle": "AI"}, {"type": "custom-title", "customTitle": "Mine"}
INIT = {"type": "system", "subtype": "init", "session_id": "one", "cwd": APP}
CONTEXT = {"type": "message", **user([{"text": f"<environment_context>\n  <cwd>{APP}</cwd>"}])}


def about(source):
    found = only(About, registry.choose(source)[1].read(source))
    merged = About(**{key: value for each in found for key, value in asdict(each).items() if value})
    return replace(merged, family=None, branch_since=None)


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([OTHER_SUMMARY, *TURN], About("one", APP)),
        ([OWN_SUMMARY, *TURN, OTHER_SUMMARY], About("one", APP, "Own")),
        ([*TURN, AI, OWN_SUMMARY], About("one", APP, "AI")),
        ([*TURN, CUSTOM, AI], About("one", APP, "Mine")),
        ([*TURN, *claude_turn(f"{APP}/src", "two")], About("two", APP)),
        (claude_turn(APP, "one", isSidechain=True, agentId="a1"), About("one/a1", APP)),
        ([INIT, stream_line(says("Done."))], About("one", APP, harness="claude")),
        (
            [codex_header(APP, 0), codex_event("thread_name_updated", thread_name="Named")],
            About(uuid7(0), APP, "Named"),
        ),
        ([codex_header(APP, 9), codex_header("/parent", 0)], About(uuid7(9), APP)),
        ([{"id": "old", "timestamp": "", "instructions": None}, CONTEXT], About("old", APP)),
        (codex_exec([], "Done."), About("thread-0001", harness="codex")),
        (
            [
                {"sessionId": "one", "projectHash": "0"},
                *gemini_lines([], "Done.")[1:],
                {"$set": {"summary": "Summed up"}},
            ],
            About("one", None, "Summed up"),
        ),
        (
            [
                hermes_session(user("Go"), id="one", cwd=APP, title="Titled"),
                hermes_session(user("Do"), id="sub", parent_session_id="one", title="Child"),
            ],
            About("one", APP, "Titled"),
        ),
    ],
)
def test_a_run_says_which_session_it_is(records, expected):
    assert about(Source(jsonl(records))) == expected


def test_a_subagent_does_not_replace_its_parent(home):
    spawn = codex_call("spawn_agent", f'{{"agent_id": "{uuid7(5)}"}}')
    parent = write(codex_path(home, uuid7(0)), [codex_header(APP, 0), *codex_turn(1, 100, *spawn)])
    write(codex_path(home, uuid7(5)), [codex_header("/child", 5), *codex_turn(6, 100)])
    assert about(Source(parent, subagents=True)) == About(uuid7(0), APP)
