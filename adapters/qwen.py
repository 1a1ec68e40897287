"""A Qwen Code session: a record a line, with the messages and tools of Gemini CLI, its origin."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from ..core.model import About, Event, Item, Kind, Private, Purpose, Status, Tokens, Usage
from .gemini import STATUSES, read_shell, response_text, words_in
from .search import Found, Search, SessionHead, harness_home
from .sessions import (
    ItemOrUnknown,
    Subagent,
    family_of,
    fork_copy,
    with_retries,
    with_subagents,
    with_unknown_as_gap,
)
from .shared.chat import call_in, response_events
from .shared.results import TASK_STATUSES, Background, edits_in_diff, exited, tag_in
from .shared.values import Record, as_int, decoded, joined
from .source import Source, first_record

COUNTS = ("promptTokenCount", "candidatesTokenCount", "cachedContentTokenCount", "totalTokenCount")
LOGGED = ("input", "output", "cached_content", "total")  # the same, each before `_token_count`
SIDE_REQUESTS = {"compress": Purpose.COMPACTION, "side": Purpose.OTHER}
ERROR_TYPES = {"execution_denied": Status.DENIED, "execution_timeout": Status.TIMEOUT}
STARTED = re.compile(r"Background (?:shell started|agent launched).*\n(?:task_)?id: (\S+)")


def recognise(head: Sequence[Record]) -> bool:
    return any(each.has("uuid", "sessionId") and each.array("message", "parts") for each in head)


def read(source: Source) -> Iterator[Item]:
    first = source.first()
    session = first.string("sessionId")
    yield from (Private(session or ""), family_of(first.get("uuid")))
    yield About(session, first.string("cwd"), version=first.string("version"))
    yield from with_subagents(_items(source), _subagents(source))


def places() -> list[Path]:
    variable = "QWEN_RUNTIME_DIR" if os.environ.get("QWEN_RUNTIME_DIR") else "QWEN_HOME"
    return [harness_home(variable, "~/.qwen") / "projects"]


def find_sessions(search: Search) -> Iterator[Found]:
    for project in search.project_folders(places()[0]):
        for file in search.files(project / "chats", "*.jsonl", below=True):
            head = search.head(file, _head)
            own = search.files(project / "subagents" / file.path.stem, "agent-*.jsonl")
            if not head.empty:
                yield search.found(file, head, own)


def is_part(path: Path) -> bool:
    """Whether `--subagents` reads this file with its session."""
    return path.parent.parent.name == "subagents" and (path.parents[2] / "chats").is_dir()


def _head(records: Iterator[Record]) -> SessionHead:
    first = first_record(records)
    return SessionHead(first.string("sessionId"), first.string("cwd"), empty=not first.value)


def _subagents(source: Source) -> Iterator[Subagent]:
    if not (source.subagents and source.path):
        return
    folder = source.path.resolve().parent.parent / "subagents" / source.path.stem
    for path in source.subagent_files or sorted(folder.glob("agent-*.jsonl")):
        if part := source.part(path, [folder, path.parent] if source.subagent_files else [folder]):
            first = part.first()
            goal = words_in(first.get("message", "parts"))
            yield Subagent(first.text("agentId"), partial(_steps, part), goal=goal)


def _steps(subagent: Source) -> Iterator[Item]:
    """Its requests are logged in its parent's file too, and count there."""
    return (item for item in _items(subagent) if not isinstance(item, Usage))


def _items(source: Source) -> Iterator[Item]:
    def items() -> Iterator[ItemOrUnknown]:
        background, is_logged = Background(), False
        for record in (each.timed("timestamp") for each in source.records()):
            is_logged |= record.get("subtype") == "ui_telemetry"
            own = _record(record, background, is_logged)
            yield from fork_copy(own, source.own_turns) if record.has("forkedFrom") else own

    return with_retries(with_unknown_as_gap(items()))


def _record(record: Record, background: Background, is_logged: bool) -> Iterator[ItemOrUnknown]:
    parts, text = record.children("message", "parts"), words_in(record.get("message", "parts"))
    if branch := record.string("gitBranch"):
        yield About(branch=branch, branch_since=record.time)
    match record.get("type"), record.get("subtype"):
        case "user", _ if text.startswith("<task-notification>"):
            yield _notice(record, text, background)
        case "user", None | "mid_turn_user_message" as subtype:
            yield record.event(Kind.PROMPT, text, mid_turn=subtype is not None)
        case "user", _:
            yield record.event(Kind.NOTE, text)
        case "assistant", _:
            if not is_logged and (counts := record.child("usageMetadata")).value:
                yield Usage(_tokens(counts, COUNTS), record.string("model"), time=record.time)
            asked = (part.child("functionCall") for part in parts)
            calls = [call_in(each, given="args") for each in asked if each.value]
            thinking = joined(part.string("text") for part in parts if part.get("thought"))
            if calls or text or not record.has("agentId"):
                yield from response_events(calls, record, text, thinking)
        case "tool_result", _:
            for part in (each for each in parts if each.has("functionResponse")):
                yield from _result(part, record.child("toolCallResult"), background)
        case "system", subtype:
            yield from _system(record.child("systemPayload"), subtype)
        case _:
            yield record.at()


def _system(payload: Record, subtype: object) -> Iterator[Item]:
    """Unlike the messages, the log has every request: those of subagents and summaries too."""
    logged = payload.child("uiEvent")
    prompt, is_subagent = logged.text("prompt_id"), logged.has("subagent_name")
    purpose = SIDE_REQUESTS.get(prompt.partition("-")[0])
    if subtype == "chat_compression":
        summary = first_record(payload.children("compressedHistory")).get("parts")
        yield payload.event(Kind.COMPACTION, words_in(summary))
    elif subtype == "custom_title":
        yield About(title=payload.string("customTitle"))
    elif logged.get("event.name") == "qwen-code.api_response":
        tokens = _tokens(logged, [f"{name}_token_count" for name in LOGGED])
        agent = prompt.rpartition("#")[0].rpartition("#")[2] if is_subagent else None
        yield Usage(tokens, logged.string("model"), agent=agent, time=logged.time, purpose=purpose)
    elif logged.get("event.name") == "qwen-code.api_error" and not (purpose or is_subagent):
        yield logged.event(Kind.ERROR, logged.text("error_message"))


def _tokens(counts: Record, names: Sequence[str]) -> Tokens:
    """Only the total shows whether a provider counts thoughts as output."""
    sent, output, cached, total = map(counts.integer, names)
    return Tokens(sent, max(output, total - sent) if sent and output and total else output, cached)


def _result(part: Record, outcome: Record, background: Background) -> Iterator[Event]:
    response, shown = part.child("functionResponse"), outcome.child("resultDisplay")
    said = ERROR_TYPES.get(outcome.text("errorType")) or STATUSES.get(outcome.text("status"))
    status = said or (Status.ERROR if response.get("response", "error") else Status.OK)
    result = response.result(response_text(part.value), status)
    result.edits = edits_in_diff(shown.get("fileDiff"))
    if started := STARTED.match(result.text):
        result.status = Status.RUNNING
    elif shown.get("type") == "task_execution":
        result.status = TASK_STATUSES.get(shown.text("status"), status)
    elif response.get("name") == "run_shell_command":
        read_shell(result)
    if status is Status.CANCELLED and "User did not allow" in result.text:
        result.status = Status.DENIED
    yield from background.answer(started and started[1], result, response.string("id"))


def _notice(record: Record, text: str, background: Background) -> Event:
    result = record.result(text, TASK_STATUSES.get(tag_in(text, "status"), Status.CANCELLED))
    code = as_int(decoded(tag_in(text, "exit-code")))
    return background.notice(tag_in(text, "task-id"), exited(result, code))
