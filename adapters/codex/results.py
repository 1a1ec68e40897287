"""What Codex's calls answered, and what its requests used.

Only an output's header says how a call went: the body may quote anything.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import astuple, replace

from ...core.model import (
    Edit,
    Event,
    Item,
    Json,
    Kind,
    Purpose,
    Result,
    Status,
    Tier,
    Tokens,
    Usage,
)
from ..shared.content import attachments_of, text_of
from ..shared.embedded import inner_calls
from ..shared.results import Background, edits_in_diff, exited, status_named
from ..shared.usage import is_unused, tokens_named
from ..shared.values import Record, as_dict, as_int, as_list, as_str, as_text, decoded, dig

HEADERS = ("Chunk ID:", "Wall time", "Exit code:", "Process ", "Script ")
EXITED = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,9})", re.MULTILINE)
STILL_RUNNING = re.compile(r"running with (session|cell) ID (\S+)")
PRINTED_EXIT = re.compile(r"exit(?:_code)? ?[=:] ?(-?\d{1,9})\n?", re.IGNORECASE)
WITHOUT_OUTPUT = {
    Status.CANCELLED: re.compile(
        r"(?:Wall time: .{1,30}\n)?aborted(?: by user|\Z)|Script terminated"
    ),
    Status.DENIED: re.compile(
        r"(?:exec command|patch) rejected|rejected by user"
        r"|exec_command failed.{0,5000}?(?:Rejected\(|rejected by user)"
    ),
    Status.TIMEOUT: re.compile(r"failed in sandbox .{0,200}command timed out"),
    Status.ERROR: re.compile(
        r"(?:apply_patch verification|exec_command|write_stdin|collab \w+) failed|Script failed"
        r"|failed (?:to parse function arguments|in sandbox)|unsupported (?:custom tool )?call"
        r"|execution error|tool call error"
    ),
}
AGENT_STATES = {"completed": Status.OK, "errored": Status.ERROR}
TIMED_OUT = 124

BUCKETS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")


class Outcomes:
    """Follows calls to their results, and processes and subagents to their end."""

    def __init__(self) -> None:
        self.threads: dict[str | None, str | None] = {}  # of subagents, by the spawning call
        self._background = Background()
        self._scripts: dict[str, str | None] = {}  # by each command that a script has written out
        self._open: dict[str | None, tuple[str | None, str | None]] = {}  # tool, and what it polls
        self._starters: dict[str | None, str | None] = {}  # by each handle of their work
        self._side: dict[str | None, tuple[Status, int | None]] = {}
        self._edits: defaultdict[str | None, list[Edit]] = defaultdict(list)
        self._patching: str | None = None  # the latest script that applies a patch

    def called(self, call: Event) -> None:
        self._open[call.call_id] = call.tool, _polled(call.arguments or {})
        for tool, given in inner_calls(as_text(dig(call.arguments, "input"))):
            self._patching = call.call_id if tool == "apply_patch" else self._patching
            self._scripts[as_text(given.get("cmd"))] = call.call_id

    def ended(self, event: Record) -> None:
        """Note what an event says of how a call ended, for an output that will not say it."""
        call_id = as_str(event.get("call_id") or event.get("id"))
        if call_id not in self._open and (words := event.array("command")):
            call_id = self._scripts.get(as_text(words[-1]))
        patching = call_id if call_id in self._open else self._patching
        if patching in self._open and (event.get("success") or event.get("status") == "completed"):
            self._edits[patching] += _edits(as_dict(event.get("changes")), event.text("stdout"))
        if call_id in self._open and Status.ERROR not in self._side.get(call_id, ()):
            code, answer = event.integer("exit_code"), as_dict(event.get("result"))
            refused = event.get("success") is False or event.get("status") == "failed"
            failed = code or refused or "Err" in answer or dig(answer, "Ok", "isError")
            self._side[call_id] = Status.ERROR if failed else Status.OK, code

    def answered(self, item: Record) -> list[Event]:
        call_id, output = item.string("call_id"), item.value.get("output", item.get("tools"))
        tool, polled = self._open.pop(call_id, (None, None))
        result, handle = _read(output, item.result(edits=tuple(self._edits.pop(call_id, ()))))
        side = self._side.pop(call_id, None)
        if result.status is None and side and tool != "wait_agent":  # that one is handled below
            result.status, result.exit_code = side
        if tool == "spawn_agent":
            spawned = as_dict(decoded(result.text))
            handle = as_str(spawned.get("agent_id") or spawned.get("task_name"))
            result.status = Status.RUNNING if handle else result.status or Status.ERROR
            if handle:
                self.threads.setdefault(call_id, as_str(spawned.get("agent_id")))
        job = self._starters.get(polled, call_id)
        if handle:
            self._starters[handle] = job
        elif result.exit_code is None and status_named(result.text, WITHOUT_OUTPUT):
            job = None  # the poll failed, which says nothing of the work
        events = self._background.answer(job, result, call_id)
        if tool in ("wait", "wait_agent"):
            for agent, state in as_dict(dig(decoded(result.text), "status")).items():
                events += self.agent_ended(agent, state, item)
        return events

    def agent_wrote(self, item: Record) -> list[Event]:
        """A message between agents: a subagent's task, its final answer, or something else."""
        text = text_of(item.get("content"))
        header, _, said = text.partition("\nPayload:\n")
        if header.startswith("Message Type: NEW_TASK"):
            return [item.event(Kind.PROMPT, said)]
        state = None
        if header.startswith("Message Type: FINAL_ANSWER"):
            state = {"errored" if said.startswith("Agent errored") else "completed": said or text}
        ended = self.agent_ended(item.text("author"), state, item)
        return ended or [item.event(Kind.NOTE, text)]

    def agent_ended(self, agent: str, state: Json, item: Record) -> list[Event]:
        """The late result of the call that spawned this agent, if the state is its first ending."""
        for word, status in AGENT_STATES.items():
            if word in as_dict(state) and agent in self._starters:
                result = item.result(as_text(state[word]), status)
                event = self._background.notice(self._starters.pop(agent), result)
                return [event] if event.kind is Kind.RESULT else []
        return []


def _edits(changes: dict[str, Json], output: str) -> Iterator[Edit]:
    """Where a patch names a file twice, only the last part is recorded, so the patch must do."""
    listed = [line[2:] for line in output.splitlines()]
    for path, change in changes.items() if len(set(listed)) == len(listed) else ():
        yield from edits_in_diff(dig(change, "unified_diff"), path)
        if content := as_str(dig(change, "content")):  # an added file may replace another
            is_deleted = dig(change, "type") == "delete"
            yield Edit(path, content, "") if is_deleted else Edit(path, None, content)


def _polled(arguments: dict[str, Json]) -> str | None:
    if script := as_str(arguments.get("input")):
        polls = (given for tool, given in inner_calls(script) if tool == "write_stdin")
        arguments = next(polls, {})
    handles = (name for name in ("session", "cell") if f"{name}_id" in arguments)
    return next((f"{name} {as_text(arguments[f'{name}_id'])}" for name in handles), None)


def _read(output: Json, result: Result) -> tuple[Result, str | None]:
    """Fill in a result. With it comes the handle of its work, if that still runs."""
    result.attachments = attachments_of(output)
    text = result.text = text_of(dig(output, "content") or output)
    result.status = status_named(text, WITHOUT_OUTPUT)
    if text.startswith("{") and "metadata" in (old := as_dict(decoded(text))) and "output" in old:
        result.text = as_text(old["output"])
        return _exited(result, as_int(dig(old, "metadata", "exit_code"))), None
    header, found, body = text.partition("\nOutput:")
    if not (found and text.startswith(HEADERS)):
        return result, None
    result.text = body.lstrip("\n")
    if running := STILL_RUNNING.search(header):
        result.status = Status.RUNNING
        return result, f"{running[1]} {running[2]}"
    if text.startswith("Script completed"):
        return _printed([text_of([part]) for part in as_list(output)[1:]] or [result.text], result)
    code = EXITED.search(header)
    return _exited(result, int(code[1]) if code else None), None


def _printed(parts: list[str], result: Result) -> tuple[Result, str | None]:
    """A script completes even if its commands fail. Their exits show only if it prints them."""
    outputs, codes, handle = [], [], None
    for shown in (each for part in parts for each in _shown(part)):
        outputs.append(as_text(shown["output"]))
        codes.append(as_int(shown.get("exit_code")))
        if shown.get("session_id") and codes[-1] is None:
            handle = f"session {as_text(shown['session_id'])}"
    result.text = "\n".join(outputs)
    if handle:
        result.status = Status.RUNNING
        return result, handle
    return _exited(result, next(filter(None, codes), 0 if 0 in codes else None)), None


def _shown(printed: str) -> list[dict[str, Json]]:
    """The commands' results in one piece of print: one, a list or a map of them, or bare text."""
    value = decoded(printed)
    for found in ([value], as_list(value), list(as_dict(value).values())):
        if found and all("output" in as_dict(each) for each in found):
            return found
    if code := PRINTED_EXIT.match(printed):
        return [{"output": printed[code.end() :], "exit_code": int(code[1])}]
    return [{"output": printed}]


def _exited(result: Result, code: int | None) -> Result:
    exited(result, code)
    return replace(result, status=Status.TIMEOUT) if code == TIMED_OUT else result


class Requests:
    """The usage of one thread's requests, with what their price depends on."""

    def __init__(self) -> None:
        self.model: str | None = None
        self.tier: Tier | None = None
        self.web_searches = 0  # since the last count
        self.uncounted: Record | None = None  # a `token_usage_record` that no count has followed
        self._latest: Usage | None = None
        self._total: tuple[int | None, ...] = ()

    def advance(self, info: Json) -> Tokens | None:
        """What was used since the last count, if anything.

        The count is cumulative, is repeated, and starts again from less after some resumes.
        """
        if not as_dict(dig(info, "total_token_usage")):
            return None
        before, self._total = self._total, astuple(tokens_of(info["total_token_usage"]))
        used = tokens_of(info.get("last_token_usage"))
        if before == self._total:
            return None
        pairs = list(zip(self._total, before, strict=False))
        # No rise is known to or from a total whose input or output is null.
        if pairs and all((now is None) == (then is None) for now, then in pairs[:2]):
            rise = [now and now - (then or 0) for now, then in pairs]
            used = used if any(count and count < 0 for count in rise) else Tokens(*rise)
        return None if is_unused(used) or used == Tokens() else used

    def counted(self, event: Record) -> Iterator[Usage]:
        if tokens := self.advance(event.get("info")):
            self._latest = replace(self._usage(tokens, event), web_searches=self.web_searches)
            self.uncounted, self.web_searches = None, 0
            yield self._latest

    def compacted(self, event: Record) -> Iterator[Usage]:
        """The running count has a summary that Codex asked for, but not the provider's own."""
        record, latest = self.uncounted, self._latest
        self.uncounted = self._latest = None
        if record and record.get("response_id") == event.get("compaction_response_id"):
            usage = self._usage(tokens_of(record.get("usage")), event)
            model = record.string("model") or self.model
            yield replace(usage, model=model, purpose=Purpose.COMPACTION)
        elif latest and event.get("message"):
            yield replace(latest, purpose=Purpose.COMPACTION)  # the same key, so in its place

    def _usage(self, tokens: Tokens, event: Record) -> Usage:
        return Usage(tokens, self.model, key=repr(event.at()), time=event.time, tier=self.tier)


def tokens_of(usage: Json) -> Tokens:
    return tokens_named(usage, BUCKETS)


def usage_first(items: Iterable[Item]) -> Iterator[Item]:
    """Some versions count a response before its items and some after them, or after its results."""
    held: list[Item] = []  # from the start of a response that is not yet counted
    response = None
    counted = False  # a count came ahead of its response
    for item in items:
        if isinstance(item, Event) and item.response not in (None, response):
            yield from held
            response, held = item.response, []
            if not counted:
                held.append(item)
                continue
            counted = False
        if isinstance(item, Usage) and not item.purpose:
            yield item
            yield from held
            counted, held = not held, []
        elif held:
            held.append(item)
        else:
            yield item
    yield from held
