import pytest

from rundebug.adapters import claude
from rundebug.adapters.claude import stream as claude_stream
from rundebug.adapters.source import Source
from rundebug.core.model import Attachment, Event, Gap, Tokens, Usage
from support.harnesses import claude_line as line
from support.harnesses import (
    events,
    items,
    jsonl,
    kinds,
    only,
    returns,
    says,
    stream_line,
    stream_result,
    user,
    uses,
)

DELEGATION = [
    line(uses("Task", prompt="Count")),
    line(returns("2"), toolUseResult={"agentId": "a1"}),
]
CHILD = [line(message, isSidechain=True, agentId="a1") for message in (user("Count"), says("2"))]
LINKED = [("call", None), ("prompt", "c1"), ("reply", "c1"), ("result", None)]


def links(found):
    return [(event.kind, event.parent_call) for event in only(Event, found)]


def read_folder(folder, files, subagents=True):
    for name, records in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(jsonl(records))
    return list(claude.read(Source(folder / "s.jsonl", subagents=subagents)))


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("Fix it", {}, "prompt"),
        ("Skill text", {"isMeta": True}, "note"),
        ("Summary", {"isCompactSummary": True}, "compaction"),
        ("<command-name>/exit</command-name>", {}, "note"),
        (
            "<command-message>x</command-message>\n<command-name>/review</command-name>",
            {},
            "prompt",
        ),
        ("<system-reminder>Mind this.</system-reminder>\nFix it", {}, "note prompt"),
        ("[Request interrupted by user for tool use]", {}, "interrupt"),
    ],
)
def test_only_a_person_s_words_are_a_prompt(text, flags, expected):
    assert kinds(events(claude, line(user(text), **flags))) == expected


def test_a_retry_keeps_its_message_and_not_its_headers():
    error = {"status": 529, "headers": {"cookie": "c"}, "error": {"error": {"message": "Busy"}}}
    gave_up = line(says("API Error: 529", model="<synthetic>"), isApiErrorMessage=True)
    found = events(claude, {"type": "system", "subtype": "api_error", "error": error}, gave_up)
    assert [(e.kind, e.text) for e in found] == [
        ("retry", "API Error: 529 Busy"),
        ("error", "API Error: 529"),
    ]


def test_a_boundary_and_its_summary_are_one_compaction():
    boundary = {"type": "system", "subtype": "compact_boundary"}
    assert (
        kinds(events(claude, boundary, line(user("S"), isCompactSummary=True))) == "compaction note"
    )


def test_usage_without_a_stop_reason_is_a_lower_bound():
    usage = {"input_tokens": 1, "output_tokens": 2, "cache_read_input_tokens": 10}
    [found] = only(Usage, items(claude, line(says("Hi", id="m1", usage=usage))))
    assert (found.tokens, found.partial) == (Tokens(11, 2, 10), True)


def test_history_that_a_resume_repeats_is_read_once():
    history = [line(uses("Bash", command="ls")), line(returns("a"))]
    assert kinds(events(claude, *history, *history)) == "call result"


def test_an_image_is_only_its_type_and_size():
    image = {"type": "image", "source": {"media_type": "image/png", "data": "AAAAAA=="}}
    [prompt] = events(claude, line(user([image])))
    assert (prompt.text, prompt.attachments) == ("", (Attachment("image/png", 4),))


@pytest.mark.parametrize(
    "said",
    [
        "Command running in background with ID: b1. Output is elsewhere.",
        "Command did not complete within its 1s timeout and was moved to the background (ID: b1).",
    ],
)
def test_a_task_notification_is_a_result_of_the_call_that_started_the_task(said):
    notice = (
        "<task-notification><task-id>b1</task-id><status>failed</status>"
        "<summary>It failed with exit code 2</summary></task-notification>"
    )
    started = returns(said)
    _, first, late = events(claude, line(uses("Bash")), line(started), line(user(notice)))
    assert first.result.status == "running"
    assert (late.call_id, late.result.status, late.result.exit_code) == ("c1", "error", 2)


def test_inline_sidechains_belong_to_the_call_with_their_goal():
    root = line(user("Count"), isSidechain=True)
    reply = line(says("2"), isSidechain=True, parentUuid=root["uuid"])
    found = items(claude, DELEGATION[0], root, reply, DELEGATION[1])
    assert (links(found), only(Gap, found)) == (LINKED, [])


@pytest.mark.parametrize("name", ["agent-a1.jsonl", "s/subagents/agent-a1.jsonl"])
def test_a_subagent_s_file_is_read_on_request_and_is_else_a_gap(tmp_path, name):
    files = {"s.jsonl": DELEGATION, name: CHILD}
    found = read_folder(tmp_path, files)
    assert (links(found), only(Gap, found)) == (LINKED, [])
    assert only(Event, found)[1].place.part == "subagent-1"
    unasked = read_folder(tmp_path, files, subagents=False)
    assert (kinds(unasked), [gap.kind for gap in only(Gap, unasked)]) == (
        "call result",
        ["subagents"],
    )


@pytest.mark.parametrize("own_file", [{}, {"s/subagents/agent-a1.jsonl": CHILD}])
def test_a_mirrored_subagent_is_read_once(tmp_path, own_file):
    mirror = [
        {"type": "progress", "parentToolUseID": "c1", "data": {"agentId": "a1", "message": copy}}
        for copy in ({**record, "uuid": None} for record in CHILD)
    ]
    files = {"s.jsonl": [DELEGATION[0], *mirror, DELEGATION[1]], **own_file}
    assert links(read_folder(tmp_path, files)) == LINKED


def test_an_agent_id_cannot_lead_out_of_the_folder(tmp_path):
    (tmp_path / "outside.jsonl").write_bytes(jsonl(CHILD))
    result = line(returns("2"), toolUseResult={"agentId": "x/../../outside"})
    files = {"s.jsonl": [DELEGATION[0], result], "agent-x/keep": []}
    assert kinds(read_folder(tmp_path / "project", files)) == "call result"


def test_a_subagent_s_file_alone_is_a_run():
    assert [event.agent for event in events(claude, *CHILD)] == [None, None]


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (stream_result(result=""), ("end", "")),
        (stream_result(result="No credit", is_error=True), ("error", "No credit")),
        (stream_result("error_max_turns", errors=["Too many"]), ("limit", "Too many")),
    ],
)
def test_the_stream_s_result_says_how_it_ended(result, expected):
    assert [(event.kind, event.text) for event in events(claude_stream, result)] == [expected]


def test_the_stream_s_bill_is_its_last_result():
    results = [stream_result(modelUsage={"m": {"inputTokens": n, "costUSD": 0}}) for n in (1, 3)]
    [bill] = only(Usage, items(claude_stream, *results))
    assert (bill.tokens.input, bill.cost_usd, bill.total) == (3, None, True)


def test_the_stream_names_a_subagent_by_its_call():
    [event] = events(claude_stream, stream_line(says("2"), parent="c1"))
    assert (event.agent, event.parent_call) == ("c1", "c1")


def test_a_stream_without_its_prompt_says_so():
    assert [gap.kind for gap in only(Gap, items(claude_stream, stream_result()))] == ["prompt"]
    assert not only(Gap, items(claude_stream, stream_line(user("Go"))))


def queued(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content}


def typed_mid_turn(*records):
    found = events(claude, line(user("Go.")), line(uses("Bash", command="ls")), *records)
    return [(event.text, event.place.line) for event in found if event.mid_turn]


def test_a_queued_message_that_reaches_the_model_mid_turn_is_read_once():
    typed, handed = queued("enqueue", "Not that file."), queued("remove")
    attached = {
        "type": "attachment",
        "attachment": {"type": "queued_command", "prompt": "Not that file."},
    }

    assert typed_mid_turn(typed, handed) == [("Not that file.", 3)]
    assert typed_mid_turn(typed, handed, attached) == [("Not that file.", 5)]


@pytest.mark.parametrize("operation", ["dequeue", "popAll"])
def test_a_queued_message_that_is_sent_later_or_taken_back_is_not_mid_turn(operation):
    assert typed_mid_turn(queued("enqueue", "And then?"), queued(operation), queued("remove")) == []


def test_the_reason_for_a_rejection_is_the_persons_message_and_no_part_of_the_result():
    said = "The user doesn't want to proceed. To tell you how to proceed, the user said:\nUse make."
    *_, result, reason = events(claude, line(uses("Bash")), line(returns(said, is_error=True)))

    assert (result.result.status, "make" in result.result.text) == ("denied", False)
    assert (reason.kind, reason.text, reason.mid_turn) == ("prompt", "Use make.", True)
