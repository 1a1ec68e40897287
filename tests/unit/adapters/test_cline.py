import json

import pytest

from rundebug import Gap, Source
from rundebug.adapters import cline as adapter
from support.agents import cline_session, ms, text
from support.formats import iso
from support.harnesses import events, items, kinds, only, returns, user, uses
from support.homes import write

FINE = {"query": "a", "result": "fine", "success": True}
REJECTED = "This tool call was rejected by the user and not executed."


@pytest.mark.parametrize(
    ("message", "status"),
    [
        (returns([FINE, FINE]), "ok"),
        (returns([{"query": "b", "error": "No such file", "success": False}, FINE]), "error"),
        (
            returns([FINE | {"error": "Command timed out after 30000ms", "success": False}]),
            "timeout",
        ),
        (returns(json.dumps({"error": REJECTED}), is_error=True), "denied"),
        (returns(json.dumps({"error": "a field of a tool's own"})), "ok"),
    ],
)
def test_a_batch_fails_if_any_part_of_it_does(message, status):
    assert events(adapter, cline_session(message))[0].result.status == status


def test_the_harness_s_own_messages_are_no_prompts():
    found = events(
        adapter,
        cline_session(
            user([text('<user_input mode="act"><mode_notice>Act</mode_notice>Go</user_input>')]),
            user("[TASK RESUMPTION] Go on"),
            user("From a hook", metadata={"userRunSpan": 0}),
            user("So far", metadata={"kind": "compaction_summary"}),
        ),
    )

    assert (kinds(found), found[0].text) == ("prompt note note compaction", "Go")


def test_a_subagent_that_was_not_read_is_a_gap():
    found = items(adapter, cline_session(uses("spawn_agent", task="Look"), returns("Seen.")))

    assert [gap.kind for gap in only(Gap, found)] == ["subagents"]


def test_a_fork_s_manifest_says_where_its_copy_ends(tmp_path):
    session = cline_session(user("Copied", ts=ms(1)), user("Own", ts=ms(9)))
    path = write(tmp_path / "one" / "one.messages.json", [session])
    write(tmp_path / "one" / "one.json", [{"metadata": {"fork": {"forkedAt": iso(5)}}}])

    found = list(adapter.read(Source(path, subagents=True, own_turns=True)))
    assert (kinds(found), found[-1].text) == ("prompt", "Own")
