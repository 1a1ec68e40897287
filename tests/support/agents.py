"""A conversation as OpenCode, Copilot CLI, Pi, Cursor, Cline and Droid write it.

A conversation is a list: a `Prompt`, a `Command` that the agent runs, or the text of a reply.
"""

import json
import sqlite3
from contextlib import closing

from .formats import START, TOKENS_IN, TOKENS_OUT, Command, iso
from .harnesses import returns, says, user, uses

APP = "/nowhere/app"


class Prompt(str):
    pass


def ms(second):
    return (START + second) * 1000


def text(words):
    return {"type": "text", "text": words}


def opencode_message(role, *parts, second=0, **info):
    return {"info": {"role": role, "time": {"created": ms(second)}, **info}, "parts": list(parts)}


def opencode_tool(tool, status="completed", input=None, **state):
    state = {"status": status, "input": input or {}, **state}
    return {"type": "tool", "tool": tool, "callID": "c1", "state": state}


def opencode_export(*messages, **info):
    info = {"id": "ses_one", "directory": APP, "time": {"created": ms(0)}, **info}
    return {"info": info, "messages": list(messages)}


def opencode(conversation):
    tokens, messages = {"input": TOKENS_IN, "output": TOKENS_OUT}, []
    for each in conversation:
        if isinstance(each, Prompt):
            messages.append(opencode_message("user", text(each)))
        elif isinstance(each, Command):
            ran = {"input": {"command": each.line}, "output": each.output}
            part = opencode_tool("bash", **ran, metadata={"exit": each.code})
            messages.append(opencode_message("assistant", part, tokens=tokens, finish="tool-calls"))
        else:
            messages.append(opencode_message("assistant", text(each), tokens=tokens, finish="stop"))
    return [opencode_export(*messages)]


def opencode_database(path, exports):
    """The columns that are read, in the journal mode that OpenCode uses."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE session (id, parent_id, directory, title, time_created, time_updated);
            CREATE TABLE message (id, session_id, time_created, time_updated, data);
            CREATE TABLE part (id, message_id, session_id, data);
        """)
        for export in exports:
            info = export["info"]
            key, began = info["id"], info["time"]["created"]
            row = (key, info.get("parentID"), info["directory"], info.get("title"), began, began)
            db.execute("INSERT INTO session VALUES (?, ?, ?, ?, ?, ?)", row)
            for number, message in enumerate(export["messages"]):
                own, time = f"{key}-{number:03}", message["info"]["time"]["created"]
                row = (own, key, time, time, json.dumps(message["info"]))
                db.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", row)
                parts = enumerate(map(json.dumps, message["parts"]))
                rows = [(f"{own}-{index:03}", own, key, part) for index, part in parts]
                db.executemany("INSERT INTO part VALUES (?, ?, ?, ?)", rows)
    return path


def copilot_event(type, **data):
    return {"type": type, "data": data, "timestamp": iso(0)}


def copilot_call(tool, output, call_id="c1", **arguments):
    request = {"toolCallId": call_id, "name": tool, "arguments": arguments}
    return [
        copilot_event("assistant.message", toolRequests=[request], outputTokens=TOKENS_OUT),
        copilot_event("tool.execution_start", toolCallId=call_id, toolName=tool),
        copilot_event(
            "tool.execution_complete", toolCallId=call_id, success=True, result={"content": output}
        ),
    ]


def copilot_shutdown(requests):
    usage = {"inputTokens": requests * TOKENS_IN, "outputTokens": requests * TOKENS_OUT}
    metrics = {"model": {"requests": {"count": requests}, "usage": usage}}
    return copilot_event("session.shutdown", modelMetrics=metrics)


def copilot(conversation):
    records = [copilot_event("session.start", sessionId="one", context={"cwd": APP})]
    for each in conversation:
        if isinstance(each, Prompt):
            records.append(copilot_event("user.message", content=each))
        elif isinstance(each, Command):
            output = f"{each.output}\n<exited with exit code {each.code}>"
            records += copilot_call("bash", output, command=each.line)
        else:
            records.append(
                copilot_event("assistant.message", content=each, outputTokens=TOKENS_OUT)
            )
    return [*records, copilot_shutdown(sum(not isinstance(each, Prompt) for each in conversation))]


def pi_message(role, content, **more):
    message = {"role": role, "content": content, **more}
    return {"type": "message", "timestamp": iso(0), "message": message}


def pi(conversation):
    usage = {"input": TOKENS_IN, "output": TOKENS_OUT}
    records = [{"type": "session", "id": "one", "timestamp": iso(0), "cwd": APP}]
    for each in conversation:
        if isinstance(each, Prompt):
            records.append(pi_message("user", each))
        elif isinstance(each, Command):
            call = {"type": "toolCall", "id": "c1", "name": "bash"}
            call["arguments"] = {"command": each.line}
            output = each.output + f"\n\nCommand exited with code {each.code}" * bool(each.code)
            records += [
                pi_message("assistant", [call], usage=usage, stopReason="toolUse"),
                pi_message("toolResult", [text(output)], toolCallId="c1", isError=bool(each.code)),
            ]
        else:
            records.append(pi_message("assistant", [text(each)], usage=usage, stopReason="stop"))
    return records


def cursor_line(role, *blocks):
    return {"role": role, "message": {"content": list(blocks)}}


def cursor_call(tool, **arguments):
    call = {"type": "tool_use", "name": tool, "input": arguments}
    return cursor_line("assistant", text("[REDACTED]"), call)


def cursor(conversation):
    return [
        cursor_line("user", text(f"<user_query>\n{each}\n</user_query>"))
        if isinstance(each, Prompt)
        else cursor_call("Shell", command=each.line)
        if isinstance(each, Command)
        else cursor_line("assistant", text(each))
        for each in conversation
    ]


def cline_session(*messages):
    return {"version": 1, "agent": "lead", "sessionId": "one", "messages": list(messages)}


def cline(conversation):
    metrics, messages = {"metrics": {"inputTokens": TOKENS_IN, "outputTokens": TOKENS_OUT}}, []
    for each in conversation:
        if isinstance(each, Prompt):
            messages.append(user([text(f'<user_input mode="act">{each}</user_input>')]))
        elif isinstance(each, Command):
            entry = {"query": each.line, "result": each.output, "success": not each.code}
            entry |= {"error": f"Command exited with code {each.code}"} if each.code else {}
            messages += [uses("run_commands", commands=[each.line]) | metrics, returns([entry])]
        else:
            messages.append(says([text(each)], **metrics))
    return [cline_session(*messages)]


def droid_header(session="one", **more):
    return {"type": "session_start", "id": session, "title": "Titled", "cwd": APP, **more}


def droid_line(message):
    return {"type": "message", "timestamp": iso(0), "message": message}


def droid(conversation):
    messages = []
    for each in conversation:
        if isinstance(each, Command):
            failed = f"Error: Command failed (exit code: {each.code})\n" * bool(each.code)
            messages += [uses("Execute", command=each.line), returns(failed + each.output)]
        else:
            messages.append((user if isinstance(each, Prompt) else says)([text(each)]))
    return [droid_header(), *map(droid_line, messages)]


WITH_RESULTS = (opencode, copilot, pi, cline, droid)
AGENTS = (*WITH_RESULTS, cursor)
