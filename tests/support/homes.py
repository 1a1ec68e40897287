"""Sessions laid out in a home folder as their harnesses keep them."""

import hashlib
import json
import os
import re
from datetime import UTC, datetime
from pathlib import Path

from .harnesses import claude_line, codex_event, jsonl, says, user

START = 1_780_000_000


def iso(second):
    return datetime.fromtimestamp(START + second, UTC).isoformat()


def uuid7(second):
    milliseconds = f"{(START + second) * 1000:012x}"
    return f"{milliseconds[:8]}-{milliseconds[8:]}-7000-8000-000000000000"


def write(path, records, modified=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(records if isinstance(records, bytes) else jsonl(records))
    if modified is not None:
        os.utime(path, (START + modified, START + modified))
    return path


def claude_path(home, folder, session):
    name = re.sub("[^a-zA-Z0-9]", "-", str(folder))
    name = name if len(name) <= 200 else f"{name[:200]}-1a2b3c"
    return home / ".claude" / "projects" / name / f"{session}.jsonl"


def claude_turn(folder, session, second=0, **more):
    """A prompt and a reply that used 100 tokens."""
    reply = says("Done.", id=f"{session}-{second}", usage={"input_tokens": 100, "output_tokens": 1})
    shared = {"sessionId": session, "cwd": str(folder), "timestamp": iso(second), **more}
    return [claude_line(message, **shared) for message in (user(f"Task {second}"), reply)]


def claude_session(home, folder, session, modified=None):
    return write(claude_path(home, folder, session), claude_turn(folder, session), modified)


def codex_path(home, thread, day="2026/05/28"):
    return home / ".codex" / "sessions" / day / f"rollout-2026-05-28T20-26-40-{thread}.jsonl"


def codex_header(folder, second, **more):
    payload = {"id": uuid7(second), "timestamp": iso(second), "cwd": str(folder), **more}
    return {"type": "session_meta", "payload": payload}


def codex_turn(second, total, *work):
    """A turn that used 100 tokens, and brings the thread's count to `total`."""
    usage = {
        "total_token_usage": {"input_tokens": total},
        "last_token_usage": {"input_tokens": 100},
    }
    return [
        codex_event("task_started", turn_id=uuid7(second)),
        codex_event("user_message", message=f"Task {second}"),
        *work,
        codex_event("token_count", info=usage),
        codex_event("task_complete", last_agent_message="Done."),
    ]


def codex_session(home, folder, second=0, modified=None):
    records = [codex_header(folder, second), *codex_turn(second + 1, 100)]
    return write(codex_path(home, uuid7(second)), records, modified)


def gemini_session(home, folder, session, name=None, modified=None, **more):
    """With a `name`, in the newer layout, which lists each project's folder."""
    hashed = hashlib.sha256(str(folder).encode()).hexdigest()
    if name:
        listing = home / ".gemini" / "projects.json"
        names = json.loads(listing.read_text())["projects"] if listing.exists() else {}
        write(listing, [{"projects": names | {str(folder): name}}])
    header = {"sessionId": session, "projectHash": hashed, **more}
    path = home / ".gemini" / "tmp" / (name or hashed) / "chats" / f"session-{session}.jsonl"
    return write(path, [header, {"id": "m", "type": "user", "content": "Task"}], modified)


def lay_out(home, traces):
    """Put recorded Claude Code and Codex files, compressed or not, where they would be kept."""
    from rundebug import About, Source
    from rundebug.adapters import registry

    for trace in traces:
        source = Source(Path(trace))
        format, adapter = registry.choose(source)
        about = next(it for it in adapter.read(source) if isinstance(it, About) and it.session)
        with source.text() as stream:
            content = stream.buffer.read()
        if format == "claude":
            yield write(claude_path(home, about.folder, about.session.replace("/", "-")), content)
        elif format == "codex":
            yield write(codex_path(home, about.session), content)
