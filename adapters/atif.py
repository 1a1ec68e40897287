"""ATIF, the trajectory format of Harbor: steps that hold their calls, results and usage."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ..core.model import Event, Gap, Item, Json, Kind, Private, Result, Status, Stop, Tokens, Usage
from .sessions import DEEPEST, RunPerRecord
from .shared.chat import call_in, response_events, split_by_author
from .shared.content import attachments_of, of_subagent, reply_text, stop_of, text_of
from .shared.results import STATUSES, read_result, result_of
from .shared.usage import total_usage
from .shared.values import Record, added, as_str, as_text, dig, joined
from .source import Source

SPELLED_CALL = "<function="  # how OpenHands has a model call tools without function calling
RESULTS = ("observation", "results")
COUNTED = ("prompt", "completion", "cached")
NO_OUTCOME = Gap(
    "outcome",
    "ATIF records no provider error, timeout or reward, so it cannot show why a run stopped.",
    "Look in the result.json that Harbor writes for the trial.",
)
OTHER_FILES = Gap(
    "subagents",
    "A subagent or a continuation is in a file of its own, which was not read.",
    "Import it again with --subagents, from the folder that holds those files.",
)
CALLS_AS_TEXT = Gap(
    "content",
    "The model wrote its calls as text, and the trajectory does not list them as calls.",
    "Import the harness's own trace of the run.",
)

UNLISTED_USAGE = Gap(
    "usage",
    "The trajectory's own total is larger than the usage of its steps, which is what is counted.",
    "Import its first file with --subagents, or see final_metrics in the file.",
)

TERMINUS_HEADING = re.compile(
    r"(?:Current terminal state:\n)?(?:New Terminal Output|Current Terminal Screen):\n+"
)
TERMINUS_DONE = re.compile(r'"task_complete": *true|<task_complete>true<')
ECHO_LENGTH = 60  # characters of a command that fit on the line of its prompt
MOST_COMMANDS = 100


def _items(record: Record, source: Source) -> Iterator[Item]:
    run, requests = _Run(source), []
    for item in run.trajectory(record):
        if isinstance(item, Usage):
            requests.append(item)
        yield item
    yield from _stated_total(record, requests)
    yield from [OTHER_FILES, NO_OUTCOME] if run.lacks_a_file else [NO_OUTCOME]


def _is_trajectory(record: Record) -> bool:
    return record.text("schema_version").startswith("ATIF")


class _Run:
    def __init__(self, source: Source) -> None:
        self.lacks_a_file = False
        self._source = source
        self._opened: set[str | None] = set()

    def trajectory(self, trajectory: Record, depth: int = 0) -> Iterator[Item]:
        if session := trajectory.string("session_id"):
            yield Private(session)
        children = enumerate(trajectory.children("subagent_trajectories"))
        embedded = {
            as_text(child.get("trajectory_id") or index): child for index, child in children
        }
        prompt = None
        for step in trajectory.children("steps"):
            if step.get("is_copied_context") is True:
                continue
            if step.get("source") == "agent":
                yield from _agent_step(step.timed("timestamp"), trajectory.child("agent"))
            # Hermes's exporter repeats the prompt before every request.
            elif not (step.get("extra", "llm_request") and step.get("message") in ("", prompt)):
                yield from _other_step(step.timed("timestamp"))
            if step.get("source") == "user" and step.get("message"):
                prompt = step.get("message")
            for result in step.children(*RESULTS):
                for reference in result.children("subagent_trajectory_ref"):
                    child = embedded.pop(reference.text("trajectory_id"), None)
                    if child := child or self._open(reference.get("trajectory_path"), depth):
                        yield from self._subagent(child, result.string("source_call_id"), depth)
        for child in embedded.values():
            yield from self._subagent(child, None, depth)
        following = trajectory.get("continued_trajectory_ref")
        if following and (rest := self._open(following, depth)):
            yield from self.trajectory(rest, depth + 1)

    def _subagent(self, child: Record, call_id: str | None, depth: int) -> Iterator[Item]:
        return of_subagent(self.trajectory(child, depth + 1), repr(child.at()), call_id)

    def _open(self, path: Json, depth: int) -> Record | None:
        part = self._source.part(Path(path)) if as_str(path) and depth < DEEPEST else None
        record = next(filter(_is_trajectory, list(part.records())), None) if part else None
        if record is None:
            self.lacks_a_file = True
        elif record.part not in self._opened:
            self._opened.add(record.part)
            return record
        return None


def _other_step(step: Record) -> Iterator[Event]:
    message = step.get("message")
    if step.get("source") == "user":
        for kind, text in split_by_author(text_of(message)):
            yield step.event(kind, text, attachments=attachments_of(message))
    else:
        texts = [text_of(result.get("content")) for result in step.children(*RESULTS)]
        kind = Kind.COMPACTION if step.get("extra", "context_management") else Kind.NOTE
        yield step.event(kind, joined([text_of(message), *texts]))


def _agent_step(step: Record, agent: Record) -> Iterator[Item]:
    if usage := _usage(step.child("metrics")):
        usage.model = as_str(step.get("model_name") or agent.get("model_name"))
        if agent.get("name") == "claude-code":  # it repeats a response's usage, with no id
            usage.key = f"{step.part} {usage.tokens.input} {usage.tokens.cache_read}"
        yield usage
    calls = [call_in(call, "tool_call_id", "function_name") for call in step.children("tool_calls")]
    unclaimed, text = _pair(calls, step), reply_text(step.get("message"))
    reason = step.get("extra", "llm_response", "finish_reason") or step.get("extra", "stop_reason")
    stop = Stop.CALLS if unclaimed else stop_of(reason)
    yield from response_events(calls, step, text, step.text("reasoning_content"), stop)
    for result in unclaimed:
        yield Event(Kind.RESULT, result.place, time=step.time, result=result)
    if not calls and SPELLED_CALL in text:
        yield CALLS_AS_TEXT
    if not calls and TERMINUS_DONE.search(text):
        yield step.event(Kind.END)


def _pair(calls: list[Event], step: Record) -> list[Result]:
    """Give each call its result, by id or else by position, and return the results left over."""
    waiting: dict[str | None, list[Event]] = {}
    for call in reversed(calls):
        waiting.setdefault(call.call_id, []).append(call)
    unnamed = []
    for entry in step.children(*RESULTS):
        result = _result(entry, step)
        if (call_id := entry.string("source_call_id")) and waiting.get(call_id):
            waiting[call_id].pop().result = result
        else:
            unnamed.append(result)
    open_calls = [call for call in calls if call.result is None]
    if len(unnamed) == 1 and open_calls:
        unnamed = _split_terminus_screen(unnamed[0], open_calls)
    for call, result in zip(open_calls, unnamed, strict=False):
        call.result = result
    return unnamed[len(open_calls) :]


def _result(entry: Record, step: Record) -> Result:
    """The format has no error flag, but some producers add one. A result has no time."""
    content = entry.get("content")
    if status := entry.get("extra", "metadata", "status"):  # Hermes
        result = read_result(text_of(content), entry.at())
        result.status = result.status or STATUSES.get(as_text(status), Status.OK)
    else:
        marks = (owner.get("extra", "tool_result_is_error") for owner in (entry, step))
        failed = next((mark for mark in marks if isinstance(mark, bool)), None)
        result = result_of(text_of(content), entry.at(), failed)
    return replace(result, attachments=attachments_of(content))


def _usage(metrics: Record, prefix: str = "") -> Usage | None:
    given, output, read = (metrics.integer(f"{prefix}{name}_tokens") for name in COUNTED)
    if given is None and output is None and not metrics.has("prompt_tokens"):
        return None
    written = metrics.integer("extra", f"{prefix}cache_creation_input_tokens")
    if given is not None and written and given < (read or 0) + written:
        given = added(given, written)  # an early converter left it out
    cost = metrics.number(f"{prefix}cost_usd") or None
    return Usage(Tokens(given, output, read, written), cost_usd=cost, time=metrics.time)


def _stated_total(trajectory: Record, requests: list[Usage]) -> Iterator[Usage | Gap]:
    """What the stated total adds to the steps' own usage."""
    stated = _usage(trajectory.child("final_metrics"), "total_")
    if stated is None:
        return
    unlisted = (stated.tokens.input or 0) - sum(each.tokens.input or 0 for each in requests)
    if not requests:
        yield replace(stated, total=True, model=trajectory.string("agent", "model_name"))
    elif unlisted > 0:
        yield UNLISTED_USAGE
    elif stated.cost_usd and not (unlisted or any(each.cost_usd or each.key for each in requests)):
        yield total_usage(stated.cost_usd, requests)


def _split_terminus_screen(result: Result, calls: list[Event]) -> list[Result]:
    """Terminus, Harbor's own agent, gets one screen for all its commands. Split it at each echo."""
    typed = [as_text(dig(call.arguments, "keystrokes")) for call in calls]
    heading = TERMINUS_HEADING.match(result.text)
    screen = result.text[heading.end() :] if heading else result.text
    if not (heading or any(typed)) or len(calls) > MOST_COMMANDS:
        return [result]
    outputs, owner = [""] * len(calls), 0
    for index, keystrokes in enumerate(typed):
        echo = keystrokes.strip().partition("\n")[0][:ECHO_LENGTH]
        before, found, after = screen.partition(echo) if echo else ("", "", "")
        if found:
            outputs[owner] += before.rpartition("\n")[0]
            owner, screen = index, after.partition("\n")[2]
    outputs[owner] += screen
    return [replace(result, text=output) for output in outputs]


adapter = RunPerRecord(_is_trajectory, _items)
