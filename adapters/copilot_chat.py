"""A chat in VS Code: one object or, from version 1.109, that object and a line for each change."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace
from platformdirs import user_config_path

from ..core.model import (
    About,
    Action,
    Event,
    Gap,
    Item,
    Json,
    Kind,
    Private,
    Result,
    Status,
    Stop,
    Tokens,
    Usage,
)
from .search import Found, Search, SessionHead
from .sessions import ItemOrUnknown, family_of, with_retries, with_unknown_as_gap
from .shared.chat import call_in, response_events
from .shared.results import by_opening, exited, footer_in
from .shared.values import NO_RECORD, Record, as_dict, as_str, as_time, first_of
from .source import Source, first_record

SUBAGENTS = Gap("subagents", "A subagent's steps are not read.", "Open the chat in VS Code.")
ONLY_SHOWN = Gap(
    "shown_only",
    "Some calls are recorded only as VS Code showed them, without their arguments or output.",
    "If the turn was still running, import the chat again.",
)

EDITORS = ("Code", "Code - Insiders", "VSCodium")
WHOLE, SET, APPEND, DELETE = range(4)  # a line's `kind`
CANCELLED = 2  # a request's `modelState`
FAILURES = {
    Status.ERROR: ("ERROR", "String replacement failed", "Applying patch failed"),
    Status.CANCELLED: ("The user cancelled the tool call",),
    Status.DENIED: ("The user chose to skip the tool call", "Tool execution denied"),
}
EXIT_CODE = re.compile(r"\s*Command exited with code (-?\d{1,9})\s*\Z")
IN_BACKGROUND = re.compile(r"(?:Command is|Note: The ).{0,2000}? running in terminal with ID=")
PREFACE = re.compile(
    r"\A(?:Note: The .{0,2000}? command instead:\s*)?(?:Command produced no output)?"
)
NO_CHANGE = ("create_directory", "create_new_workspace", "create_and_run_task")  # to a file


class Request(Struct):
    """A prompt and what the agent did about it. Each part has the place of its last change."""

    record: Record
    result: Record
    shown: list[Record]  # the response, as the person saw it


def recognise(head: Sequence[Record]) -> bool:
    return any(_whole(each).has("requests", "responderUsername") for each in head)


def read(source: Source) -> Iterator[Item]:
    return with_retries(with_unknown_as_gap(_chat(source.records())))


def places() -> list[Path]:
    local = (user_config_path(name, appauthor=False, roaming=True) for name in EDITORS)
    return [each / "User" for each in (*local, Path.home() / ".vscode-server" / "data")]


def find_sessions(search: Search) -> Iterator[Found]:
    for place in places():
        folders = {place / "globalStorage" / "emptyWindowChatSessions": SessionHead()}
        for each in search.folders(place / "workspaceStorage"):
            heads = (search.head(file, _workspace) for file in search.files(each, "workspace.json"))
            folders[each / "chatSessions"] = next(heads, SessionHead())
        for folder, head in folders.items():
            if search.wants(head.folder):
                yield from (search.found(file, head) for file in search.files(folder, "*.json*"))


def _workspace(records: Iterator[Record]) -> SessionHead:
    """A workspace of several folders counts as the folder that holds its file."""
    first = first_record(records)
    uri = first.string("folder") or first.text("workspace").rpartition("/")[0]
    return SessionHead(folder=_path(uri) or None)


def _path(uri: str) -> str:
    return re.sub("^/(?=[a-zA-Z]:)", "", unquote(re.sub("^[^/]*//[^/]*", "", uri)))


def _chat(records: Iterable[Record]) -> Iterator[ItemOrUnknown]:
    """A request that was taken back is kept, since it did happen."""
    current: list[Request] = []
    requests: dict[str, Request] = {}
    for record in records:
        added = []
        match record.get("kind"), record.array("k"):
            case _ if (chat := _whole(record)).has("requests"):
                session, current = chat.string("sessionId"), []
                yield from (
                    Private(session or ""),
                    About(session, title=chat.string("customTitle")),
                )
                added = chat.children("requests")
            case _, ["customTitle"]:
                yield About(title=record.string("v"))
            case _, ["requests"]:
                current, added = current[: _kept(record)], record.children("v")
            case _, ["requests", int(index), str(key)] if 0 <= index < len(current):
                _change(current[index], key, record)
            case kind, _ if kind not in (SET, APPEND, DELETE):
                yield record.at()
        for each in added:
            current.append(Request(each, each.child("result"), each.children("response")))
            requests[each.string("requestId") or repr(each.at())] = current[-1]
    found = [*requests.values(), Request(NO_RECORD, NO_RECORD, [])]
    yield family_of(found[0].record.get("requestId"))
    for request, after in pairwise(found):
        yield from _request(request, goes_on=after.record.has("confirmation"))


def _whole(record: Record) -> Record:
    return record.child("v") if record.get("kind") == WHOLE else record


def _kept(change: Record) -> int | None:
    """How many of a list's entries stay. None is all."""
    return change.integer("i") if change.get("kind") == APPEND else 0


def _change(request: Request, key: str, change: Record) -> None:
    if key == "result":
        request.result = change.child("v")
    elif key == "response":
        request.shown = request.shown[: _kept(change)] + change.children("v")
    else:
        request.record = request.record.holding(request.record.value | {key: change.get("v")})


def _request(request: Request, goes_on: bool) -> Iterator[Item]:
    """A `confirmation` is a click on a button such as Continue, which opens no turn."""
    record, result = request.record.timed("timestamp"), request.result
    metadata, text = result.child("metadata"), record.text("message", "text")
    if not record.get("confirmation"):
        is_added = record.get("isSystemInitiated") or text.startswith("[Terminal ")
        yield record.event(Kind.NOTE if is_added else Kind.PROMPT, text)
    # The input is that of the turn's last request only.
    sent = record.integer("promptTokens") or metadata.integer("promptTokens")
    output = record.integer("completionTokens") or metadata.integer("outputTokens")
    model = metadata.string("resolvedModel") or record.text("modelId").rpartition("/")[2]
    yield Usage(Tokens(sent, output), model or None, partial=True, time=record.time)
    result = replace(result, time=as_time(record.get("modelState", "completedAt")))
    error = result.child("errorDetails")
    stopped = record.get("isCanceled") or record.get("modelState", "value") == CANCELLED
    is_done = bool(result.value) and not (stopped or error.value)
    has_rounds = bool(metadata.array("toolCallRounds"))
    yield from _rounds(metadata, request.shown, is_done) if has_rounds else _shown(request, is_done)
    if stopped or error.get("code") == "canceled":
        yield Event(Kind.INTERRUPT, record.at(), time=result.time)
    elif error.value:
        yield error.event(Kind.ERROR, error.text("message"))
    elif metadata.get("maxToolCallsExceeded") and not goes_on:
        yield result.event(Kind.LIMIT, "The most tool calls for one turn were made.")


def _rounds(metadata: Record, shown: list[Record], is_done: bool) -> Iterator[Item]:
    """What the model said and was told, which is written when the turn ends."""
    terminals = [part for part in shown if _command(part)]
    summaries = (metadata.child("summary"), *metadata.children("summaries"))
    by_round = {each.text("toolCallRoundId"): each for each in summaries if each.value}
    for each in (each.timed("timestamp") for each in metadata.children("toolCallRounds")):
        calls = [call_in(call) for call in each.children("toolCalls")]
        for call in calls:
            command = as_dict(call.arguments).get("command")
            terminal = first_record(part for part in terminals if _command(part) == command)
            terminals = [part for part in terminals if part is not terminal]
            answer = as_dict(metadata.get("toolCallResults")).get(call.call_id or "")
            call.result = _result(metadata.holding(answer, "toolCallResults"), terminal)
            call.action = Action.OTHER if call.tool in NO_CHANGE else None
            if (call.tool or "").lower().endswith("subagent"):
                yield SUBAGENTS
        if calls or each.get("response"):
            stop, thinking = Stop.DONE if is_done else Stop.CALLS, _text(each.get("thinking"))
            yield from response_events(calls, each, each.text("response"), thinking, stop)
        if summary := by_round.get(each.text("id")):
            yield summary.event(Kind.COMPACTION, summary.text("text"))


def _shown(request: Request, is_done: bool) -> Iterator[Item]:
    said: list[Record] = []
    for part in request.shown:
        if part.get("kind") == "toolInvocationSerialized":
            uris = as_dict(part.get("invocationMessage", "uris"))
            paths = [_path(uri.partition("#")[0]) for uri in uris]
            given = {"command": _command(part)} if _command(part) else {"paths": paths}
            call = call_in(part, "toolCallId", "toolId")
            call.text, said = "".join(each.text("value") for each in said), []
            yield replace(call, arguments=given, result=_result(part.holding({}), part))
            yield ONLY_SHOWN
        elif not part.has("kind"):
            said.append(part)
    if text := "".join(each.text("value") for each in said):
        yield said[0].event(Kind.REPLY, text, stop=Stop.DONE if is_done else Stop.CALLS)


def _command(part: Record) -> str | None:
    data = part.child("toolSpecificData")
    return data.string("commandLine", "original") or data.string("command")


def _result(answer: Record, terminal: Record) -> Result:
    data = terminal.child("toolSpecificData")
    code = data.integer("terminalCommandState", "exitCode")
    if not answer.value and code is None:
        return Result(answer.at(), status=Status.UNKNOWN)
    text = _text(answer.value) if answer.value else data.text("terminalCommandOutput", "text")
    if IN_BACKGROUND.match(text):
        return answer.result(text, Status.RUNNING)
    if footer := terminal.value and footer_in(text, EXIT_CODE):
        text, code = text[: footer.start()], int(footer[1])
    result = answer.result(PREFACE.sub("", text))
    result.status = by_opening(text, FAILURES) or Status.OK
    return exited(result, code)


def _text(value: Json) -> str:
    """A result is text, or the tree of elements from which the prompt was rendered."""
    pieces, pending = list[str](), [value]
    while pending:
        if isinstance(node := pending.pop(), list):
            pending += reversed(node)
        elif isinstance(node, dict):
            if node.get("lineBreakBefore") and pieces and not pieces[-1].endswith("\n"):
                pieces.append("\n")
            pending.append(first_of(node, "content", "value", "node", "children", "text"))
        elif text := as_str(node):
            pieces.append(text)
    return "".join(pieces)
