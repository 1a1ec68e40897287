"""What an adapter does not know is never passed over in silence."""

import json
import re

import pytest

from support import agents, formats, homes
from support.formats import PASSES, as_bytes, gaps, imported
from support.harnesses import claude_line, codex_event, codex_item, says, stream_line, user

NEW = {"type": "novel", "kind": "NovelEvent", "run_id": "run-0001", "payload": {"a": 1}}
CONVERSATION = [agents.Prompt("Go."), PASSES, "Done."]
USED = {"input_tokens": 100, "output_tokens": 1}
COUNTED = codex_event("token_count", info={"total_token_usage": USED, "last_token_usage": USED})
LINES = {
    "claude": [
        claude_line(user("Go.")),
        claude_line(says("Done.", usage=USED, stop_reason="end_turn")),
    ],
    "claude-stream": [stream_line(says("Done."))],
    "codex": [homes.codex_header("/app", 0), codex_item("message", **says("Done.")), COUNTED],
    "openai": [user("Go."), says("Done.")],
    **{each.__name__: each(CONVERSATION) for each in (agents.copilot, agents.pi, agents.droid)},
    **{
        each.__name__: each([PASSES], "Done.")
        for each in (
            formats.codex_exec,
            formats.gemini_lines,
            formats.openhands_v1,
            formats.neutral,
        )
    },
}
ALL = {
    **LINES,
    **{each.__name__: each(CONVERSATION) for each in (agents.opencode, agents.cline)},
    **{each.__name__: each([PASSES], "Done.") for each in formats.WRITERS},
}
UNCOUNTED = ("claude-stream", "openai", "droid", "sharegpt", "genai", "openinference")


@pytest.mark.parametrize("name", LINES)
def test_a_record_of_an_unknown_type_is_a_gap(workbench, name):
    (known,), (run,) = (imported(workbench, *LINES[name], *more) for more in ([], [NEW]))
    assert ("unknown_records" in gaps(known), "unknown_records" in gaps(run)) == (False, True)


def test_so_is_an_unknown_message_or_item(workbench):
    (session,) = formats.gemini([], "Done.")
    session["messages"].append({"id": "m9", "type": "novel"})
    for records in ([session], [*LINES["codex"], codex_item("novel")]):
        assert "unknown_records" in gaps(*imported(workbench, *records))


@pytest.mark.parametrize("count", ["input", "output"])
@pytest.mark.parametrize("name", [name for name in ALL if name not in UNCOUNTED])
def test_a_null_count_does_not_pass_a_budget(cli, tmp_path, name, count):
    keys = "input|prompt|tokens_sent" if count == "input" else "output|completion|tokens_received"
    whole = as_bytes(ALL[name]).decode()
    nulled, changes = re.subn(rf'("(?:{keys})(?:_?[Tt]okens)?": )\d+', r"\1null", whole)
    assert changes
    for text, passes in ((whole, True), (nulled, False)):
        (tmp_path / "trace.jsonl").write_text(text)
        assert (tokens_grade(cli, tmp_path / "trace.jsonl") == "pass") is passes


@pytest.mark.parametrize("tokens", [None, {"input": None, "tool": 0, "output": 5, "thoughts": 0}])
def test_nor_does_one_among_gemini_s_requests(cli, tmp_path, tokens):
    (session,) = formats.gemini([PASSES], "Done.")
    session["messages"][1]["tokens"] = tokens
    assert tokens_grade(cli, homes.write(tmp_path / "chat.json", [session])) == "unknown"


def tokens_grade(cli, path):
    card = json.loads(cli("check", path, "--max-tokens", "100000", "--json").stdout)
    return next(each["result"] for each in card["criteria"] if each["name"] == "tokens")
