import json

import pytest

from rundebug.adapters.otel.messages import messages
from rundebug.core.model import totals_of
from support.formats import (
    FAILS,
    PASSES,
    START,
    agent_span,
    chat_span,
    gaps,
    imported,
    kinds,
    observation,
    otlp,
    span,
    tool_span,
)

TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "bash"}
FAILED_TOOL = span(2, "execute_tool", TOOL, error="no luck")
JAEGER = {
    "traceID": "7",
    "spanID": "2",
    "operationName": "execute_tool",
    "startTime": (START + 2) * 10**6,
    "duration": 10**6,
    "tags": [
        {"key": key, "value": value}
        for key, value in (TOOL | {"error": True, "otel.status_description": "no luck"}).items()
    ],
}
PHOENIX = {
    "span_id": "2",
    "start_time_unix_nano": (START + 2) * 10**9,
    "end_time_unix_nano": (START + 3) * 10**9,
    "status": {"code": 2, "message": "no luck"},
    "attributes": [
        {"key": key, "value": {"array_value": None, "string_value": value}}
        for key, value in TOOL.items()
    ],
}
DUMPED = {
    "name": "execute_tool",
    "context": {"trace_id": 7, "span_id": 2},
    "start_time": "2027-01-15T08:00:02Z",
    "end_time": (START + 3) * 10**9,
    "status": {"status_code": "error", "description": "no luck"},
    "attributes": TOOL,
}


@pytest.mark.parametrize(
    "record",
    [
        otlp(FAILED_TOOL),
        [otlp(FAILED_TOOL)],
        {"trace": otlp(FAILED_TOOL)},
        {"batches": [{"instrumentationLibrarySpans": [{"spans": [FAILED_TOOL]}]}]},
        otlp(FAILED_TOOL | {"status": {"code": "STATUS_CODE_ERROR", "message": "no luck"}}),
        {"data": [{"spans": [JAEGER]}]},
        {"spans": [DUMPED]},
        DUMPED,
        {"data": [PHOENIX]},
    ],
)
def test_every_container_gives_the_same_call(workbench, record):
    ((call,),) = (run.steps for run in imported(workbench, record))

    assert (call.tool, call.status, call.body.result) == ("bash", "error", "no luck")
    assert (call.time, call.seconds) == (START + 2, 1)


def test_stacked_instrumentation_counts_once_and_lends_its_content(workbench):
    usage = {"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10}
    spans = agent_span(), chat_span(2, "Hello."), span(3, "openai.chat", usage, parent=2)
    (run,) = imported(workbench, otlp(*spans), otlp(*spans))

    assert kinds(run) == "prompt reply end"
    assert (totals_of(run).input_tokens, run.steps[1].body.text) == (100, "Hello.")


def test_two_instrumentations_side_by_side_count_once(workbench):
    echo = chat_span(3, "Hello.") | {"name": "ChatCompletion"}
    echo["startTimeUnixNano"] = str((START + 2) * 10**9 + 5)
    (run,) = imported(workbench, otlp(agent_span(), chat_span(2, "Hello."), echo))

    assert (kinds(run), totals_of(run).input_tokens) == ("prompt reply end", 100)


def test_one_call_id_is_one_call_only_while_the_spans_overlap(workbench):
    outer, inner = tool_span(2, PASSES, call_id="c", end=5), tool_span(3, call_id="c", parent=2)
    (run,) = imported(workbench, otlp(outer, inner, tool_span(6, FAILS, call_id="c")))

    assert [step.status for step in run.steps] == ["ok", "error"]


@pytest.mark.parametrize(
    ("error", "ending"),
    [
        ("GraphRecursionError: Recursion limit of 25 reached", "limit"),
        ("KeyboardInterrupt", "interrupt"),
        ("ValueError: no such order", "error"),
    ],
)
def test_an_exception_that_escapes_the_agent_ends_the_turn(workbench, error, ending):
    (run,) = imported(workbench, otlp(agent_span(error=error), chat_span(2), tool_span(3, PASSES)))

    assert kinds(run) == f"prompt call {ending}"


@pytest.mark.parametrize("passed_on", [None, "Max turns exceeded"])
def test_an_inner_agents_limit_ends_the_turn_once(workbench, passed_on):
    inner = agent_span(2, error="Max turns exceeded", end=9)
    work = chat_span(3, parent=2), tool_span(4, FAILS, parent=2)
    (run,) = imported(workbench, otlp(agent_span(error=passed_on), inner, *work))

    assert kinds(run) == "prompt call limit"


def test_a_tools_python_call_and_message_are_unwrapped(workbench):
    told = {
        "openinference.span.kind": "TOOL",
        "tool.parameters": {"command": {"type": "string"}},
        "input.value": {"args": ["make"], "kwargs": {}, "sanitize_inputs_outputs": False},
        "output.value": {
            "type": "tool",
            "data": {"content": "No.", "tool_call_id": "c", "status": "error"},
        },
    }
    ((call,),) = (run.steps for run in imported(workbench, otlp(span(1, "bash", told))))

    assert (call.line, call.status, call.body.result) == ("make", "error", "No.")


def test_a_failed_request_is_a_retry_unless_it_is_the_last(workbench):
    failed = [chat_span(number, error="HTTP 429") for number in (2, 3)]
    (run,) = imported(workbench, otlp(agent_span(error="HTTP 429"), *failed))

    assert kinds(run) == "prompt retry error"


def test_a_request_is_not_blamed_for_a_tool_that_raised_inside_it(workbench):
    spans = agent_span(error="boom"), chat_span(2, error="boom"), tool_span(3, FAILS, parent=2)
    (run,) = imported(workbench, otlp(*spans))

    assert kinds(run) == "prompt call error"


def test_without_its_agent_span_a_turn_is_unfinished(workbench):
    (run,) = imported(workbench, otlp(chat_span(2), tool_span(3, PASSES)))

    assert workbench.explain(run.id).verdict == "unfinished"


def test_an_agent_inside_a_tool_is_a_subagent(workbench):
    child = agent_span(4, "helper", parent=3, end=8), chat_span(5, "Found.", "Look.", parent=4)
    spans = agent_span(), chat_span(2), tool_span(3, tool="research", end=9), chat_span(10, "Done.")
    (run,) = imported(workbench, otlp(*spans, *child))

    assert [(step.kind, step.agent, step.parent) for step in run.steps[1:5]] == [
        ("call", 0, None),
        ("prompt", 1, 2),
        ("reply", 1, 2),
        ("reply", 0, None),
    ]
    assert run.steps[1].facts.action == "delegate"


@pytest.mark.parametrize(("resumes", "told"), [(True, (1, None)), (False, (0, "billing"))])
def test_an_agent_that_never_hands_back_is_another_speaker(workbench, resumes, told):
    spans = [agent_span(), chat_span(2, "Asking."), agent_span(3, "billing", end=8)]
    spans += [chat_span(4, "Refunded.", parent=3), *[chat_span(9, "Done.")] * resumes]
    (run,) = imported(workbench, otlp(*spans))

    (reply,) = (step for step in run.steps if step.body and step.body.text == "Refunded.")
    assert (reply.agent, reply.speaker) == told


def test_traces_of_one_conversation_are_one_run_and_noise_is_none(workbench):
    def turn(trace, conversation):
        named = {"gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": conversation}
        return span(1, "agent", named, trace=trace), chat_span(2, conversation, trace=trace)

    health = span(1, "GET /health", {"http.method": "GET"}, trace=4)
    spans = *turn(1, "conversation-a"), *turn(2, "conversation-b"), *turn(3, "conversation-a")
    first, second = imported(workbench, otlp(*spans, health))

    assert (kinds(first), kinds(second)) == (
        "prompt reply end prompt reply end",
        "prompt reply end",
    )
    assert "conversation-a" not in first.steps[1].body.text


def test_calls_whose_content_was_not_captured_are_no_loop(workbench):
    request = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 5}
    calls = [tool_span(number) for number in range(2, 12)]
    (run,) = imported(workbench, otlp(agent_span(), *calls, span(20, "chat", request)))

    assert (workbench.explain(run.id).verdict, gaps(run)) == ("no_findings", ["content"])


def test_claude_codes_spans_leave_the_cache_out_and_fail_in_a_child(workbench):
    counts = {"input_tokens": 50, "output_tokens": 7, "cache_read_tokens": 30}
    spans = [
        span(1, "claude_code.interaction", {"user_prompt": "Build it."}, end=9),
        span(2, "claude_code.llm_request", counts),
        span(3, "claude_code.tool", {"tool_name": "Bash", "full_command": "make"}),
        span(4, "claude_code.tool.execution", {"success": False, "error": "failed"}, parent=3),
    ]
    (run,) = imported(workbench, otlp(*spans))

    assert (kinds(run), totals_of(run).input_tokens) == ("prompt call end", 80)
    assert (run.steps[1].line, run.steps[1].status) == ("make", "error")


def test_messages_in_events_are_read(workbench):
    def event(name, key, value):
        return {"name": name, "attributes": [{"key": key, "value": {"stringValue": value}}]}

    events = [
        event("gen_ai.user.message", "content", "Hello?"),
        event("gen_ai.choice", "message", json.dumps({"content": "Hello."})),
    ]
    request = span(1, "chat", {"gen_ai.operation.name": "chat"}) | {"events": events}
    (run,) = imported(workbench, otlp(request))

    assert [step.body.text for step in run.steps] == ["Hello?", "Hello."]


def test_a_cycle_of_parents_and_a_deep_chain_are_read(workbench):
    chain = {"openinference.span.kind": "CHAIN"}
    links = [span(number, "link", chain, parent=number + 1) for number in range(1, 3000)]
    (run,) = imported(workbench, otlp(*links, tool_span(3000, PASSES)))

    assert totals_of(run).tool_calls == 1


@pytest.mark.parametrize(
    "response",
    [
        {"choices": [{"message": {"content": "Hi.", "tool_calls": [{"function": {"name": "f"}}]}}]},
        {"content": [{"type": "text", "text": "Hi."}, {"type": "tool_use", "name": "f"}]},
        {"content": {"role": "model", "parts": [{"text": "Hi."}, {"functionCall": {"name": "f"}}]}},
        {
            "generations": [
                [{"message": {"kwargs": {"content": "Hi.", "tool_calls": [{"name": "f"}]}}}]
            ]
        },
        {
            "output": [
                {"role": "assistant", "content": [{"type": "output_text", "text": "Hi."}]},
                {"type": "function_call", "call_id": "c", "name": "f"},
            ]
        },
    ],
    ids=["chat completions", "anthropic", "gemini", "langchain", "responses"],
)
def test_each_providers_response_gives_its_words_and_calls(response):
    said = messages(json.dumps(response), "assistant")

    assert "".join(message.text for message in said) == "Hi."
    assert [call.tool for message in said for call in message.calls] == ["f"]


@pytest.mark.parametrize(
    ("details", "counted"),
    [
        ({"input": 6, "input_cached_tokens": 4, "output": 2, "total": 12}, (10, 2, 4)),
        ({"input": 10, "input_cache_read": 4, "output": 2, "total": 12}, (10, 2, 4)),
        ({"input": 6, "cache_read_input_tokens": 4, "output": 2, "total": 12}, (10, 2, 4)),
        ({"input": 10, "output": 2, "output_reasoning": 3, "total": 15}, (10, 5, None)),
    ],
)
def test_langfuse_buckets_are_read_so_that_they_meet_the_total(workbench, details, counted):
    generation = observation(1, "GENERATION", output="Hi.", usageDetails=details)
    (run,) = imported(workbench, {"data": [generation]})

    found = totals_of(run)
    assert (found.input_tokens, found.output_tokens, found.cache_read_tokens) == counted


def test_without_tool_spans_results_come_from_the_next_request(workbench):
    asks = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "find"}}]}
    history = [asks, {"role": "tool", "tool_call_id": "c", "content": "Error: no index"}]
    first = observation(1, "GENERATION", input="Find it.", output=asks)
    second = observation(2, "GENERATION", input=json.dumps(json.dumps(history)), output="I cannot.")
    (run,) = imported(workbench, {"observations": [first, second | {"parentObservationId": None}]})

    assert (kinds(run), run.steps[1].status) == ("prompt result reply", "error")
    assert gaps(run) == ["tool_spans"]


def test_the_span_in_which_adk_repeats_parallel_calls_is_no_call(workbench):
    (run,) = imported(workbench, otlp(tool_span(2), tool_span(3, tool="(merged tools)")))

    assert totals_of(run).tool_calls == 1


def test_a_request_with_only_its_usage_is_a_run(workbench):
    told = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 5}
    (run,) = imported(workbench, otlp(span(2, "chat", told, parent=None)))

    assert (totals_of(run).input_tokens, "content" in gaps(run)) == (5, True)


def test_an_agent_whose_requests_are_not_traced_did_not_fall_silent(workbench):
    (run,) = imported(workbench, otlp(agent_span(), tool_span(2, PASSES)))

    assert (workbench.explain(run.id).verdict, "content" in gaps(run)) == ("no_findings", True)


def test_a_node_that_passes_on_a_failed_request_adds_no_step(workbench):
    node = span(2, "node", {"openinference.span.kind": "CHAIN"}, error="401", start=2, end=9)
    (run,) = imported(workbench, otlp(agent_span(), chat_span(3, error="401"), node))

    assert kinds(run) == "prompt error"
