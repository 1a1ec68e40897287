"""Small hand-made traces in the harnesses' own formats."""

import json
from itertools import count

from rundebug.adapters.source import Source
from rundebug.core.model import Event

_serial = count(1)


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def items(adapter, *records):
    return list(adapter.read(Source(jsonl(records))))


def only(kind, found):
    return [item for item in found if isinstance(item, kind)]


def events(adapter, *records):
    return only(Event, items(adapter, *records))


def kinds(found):
    return " ".join(event.kind for event in only(Event, found))


def user(content, **more):
    return {"role": "user", "content": content, **more}


def says(content, **more):
    return {"role": "assistant", "content": content, **more}


def calls(tool, call_id="c1", **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return says(None, tool_calls=[{"id": call_id, "type": "function", "function": function}])


def answers(content, call_id="c1", **more):
    text = content if isinstance(content, str) else json.dumps(content)
    return {"role": "tool", "tool_call_id": call_id, "content": text, **more}


def uses(tool, call_id="c1", **arguments):
    return says([{"type": "tool_use", "id": call_id, "name": tool, "input": arguments}])


def returns(text, call_id="c1", **more):
    return user([{"type": "tool_result", "tool_use_id": call_id, "content": text, **more}])


def hermes_session(*messages, **row):
    return {"id": "20260101_090000_aaaaaa", "started_at": 1.7e9, "messages": list(messages), **row}


def claude_line(message, **more):
    envelope = {"sessionId": "session-one", "uuid": f"u{next(_serial)}", "parentUuid": None}
    return {"type": message["role"], **envelope, "message": message, **more}


def stream_line(message, parent=None):
    envelope = {"session_id": "session-one", "parent_tool_use_id": parent}
    return {"type": message["role"], **envelope, "message": message}


def stream_result(subtype="success", **more):
    return {"type": "result", "subtype": subtype, "session_id": "session-one", **more}


def codex_item(type, **payload):
    return {"type": "response_item", "payload": {"type": type, **payload}}


def codex_event(type, **payload):
    return {"type": "event_msg", "payload": {"type": type, **payload}}


def codex_call(tool, output, call_id="c1", **arguments):
    """A call and its output."""
    return [
        codex_item("function_call", name=tool, call_id=call_id, arguments=json.dumps(arguments)),
        codex_item("function_call_output", call_id=call_id, output=output),
    ]


def mini_run(*messages, status="Submitted", submission="", **info):
    return {
        "trajectory_format": "mini-swe-agent-1.1",
        "info": {"exit_status": status, "submission": submission, **info},
        "messages": list(messages),
    }


def claimed_run(format, output, code):
    """A run that is asked to fix the tests, runs them with this outcome, and says they pass."""
    task, claim, command = "Fix the tests.", "Fixed. All tests pass.", "pytest -q"
    flagged = f"Exit code {code}\n{output}" if code else output
    blocks = [
        user(task),
        uses("Bash", command=command),
        returns(flagged, is_error=bool(code)),
        says([{"type": "text", "text": claim}], stop_reason="end_turn"),
    ]
    marked = f"<returncode>{code}</returncode>\n<output>\n{output}</output>"
    chat = [user(task), calls("bash", command=command), answers(marked)]
    submit = calls("bash", "c2", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
    return {
        "hermes": [
            hermes_session(
                user(task),
                calls("terminal", command=command),
                answers({"output": output, "exit_code": code, "error": None}),
                says(claim, finish_reason="stop"),
            )
        ],
        "claude": [claude_line(message) for message in blocks],
        "claude-stream": [*map(stream_line, blocks), stream_result(result=claim)],
        "anthropic": [{"messages": blocks}],
        "openai": [{"messages": [*chat, says(claim)]}],
        "codex": [
            codex_event("user_message", message=task),
            *codex_call(
                "exec_command",
                f"Chunk ID: 1\nProcess exited with code {code}\nOutput:\n{output}",
                cmd=command,
            ),
            codex_item("message", role="assistant", content=[{"text": claim}]),
            codex_event("task_complete", last_agent_message=claim),
        ],
        "mini-swe-agent": [mini_run(*chat, {**submit, "content": claim}, {"role": "exit"})],
    }[format]
