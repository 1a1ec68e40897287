"""ATIF, the trajectory format of Harbor: steps that hold their calls, results and usage."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from ..core.model import (
    Event,
    Gap,
    Item,
    Json,
    Kind,
    NewRun,
    Place,
    Private,
    Result,
    Status,
    Stop,
    Tokens,
    Usage,
)
from .records import Record
from .sessions import DEEPEST
from .shared.chat import call_in, response_events, split_by_author
from .shared.content import attachments_of, listed, of_subagent, reply_text, stop_of, text_of
from .shared.results import STATUSES, read_result, result_of
from .shared.usage import total_usage
from .shared.values import (
    added,
    as_dict,
    as_float,
    as_int,
    as_list,
    as_str,
    as_text,
    as_time,
    dig,
)
from .source import Source

Step = dict[str, Json]

SPELLED_CALL = "<function="  # how OpenHands has a model call tools without function calling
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


def recognise(head: Sequence[Record]) -> bool:
    return any(map(_is_trajectory, head))


def read(source: Source) -> Iterator[Item]:
    for record in filter(_is_trajectory, source.records()):
        yield NewRun()
        yield from _Run(source).read(record)


def _is_trajectory(record: Record) -> bool:
    return as_text(record.value.get("schema_version")).startswith("ATIF")


class _Run:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._opened: set[str | None] = set()
        self._unread = False

    def read(self, record: Record) -> Iterator[Item]:
        requests = []
        for item in self._trajectory(record.value, record.at()):
            if isinstance(item, Usage):
                requests.append(item)
            yield item
        yield from _stated_total(record.value, requests)
        yield from [OTHER_FILES, NO_OUTCOME] if self._unread else [NO_OUTCOME]

    def _trajectory(self, trajectory: Step, place: Place, depth: int = 0) -> Iterator[Item]:
        if session := as_str(trajectory.get("session_id")):
            yield Private(session)
        embedded = {
            as_text(child.get("trajectory_id") or index): (child, at)
            for index, (child, at) in enumerate(listed(trajectory, place, "subagent_trajectories"))
        }
        prompt = None
        for step, at in listed(trajectory, place, "steps"):
            if step.get("is_copied_context") is True:
                continue
            if step.get("source") == "agent":
                yield from _agent_step(step, at, as_dict(trajectory.get("agent")))
            # Hermes's exporter repeats the prompt before every request.
            elif not (dig(step, "extra", "llm_request") and step.get("message") in ("", prompt)):
                yield from _other_step(step, at)
            if step.get("source") == "user" and step.get("message"):
                prompt = step["message"]
            for call_id, reference in _references(step):
                child = embedded.pop(as_text(reference.get("trajectory_id")), None)
                child = child or self._open(reference.get("trajectory_path"), depth)
                yield from self._subagent(child, call_id, depth)
        for child in embedded.values():
            yield from self._subagent(child, None, depth)
        following = trajectory.get("continued_trajectory_ref")
        if following and (rest := self._open(following, depth)):
            yield from self._trajectory(*rest, depth + 1)

    def _subagent(
        self, child: tuple[Step, Place] | None, call_id: str | None, depth: int
    ) -> Iterator[Item]:
        if child:
            yield from of_subagent(self._trajectory(*child, depth + 1), repr(child[1]), call_id)

    def _open(self, path: Json, depth: int) -> tuple[Step, Place] | None:
        part = self._source.part(Path(path)) if as_str(path) and depth < DEEPEST else None
        record = next(filter(_is_trajectory, list(part.records())), None) if part else None
        if record is None:
            self._unread = True
        elif record.part not in self._opened:
            self._opened.add(record.part)
            return record.value, record.at()
        return None


def _other_step(step: Step, place: Place) -> Iterator[Event]:
    message, time = step.get("message"), as_time(step.get("timestamp"))
    if step.get("source") == "user":
        for kind, text in split_by_author(text_of(message)):
            yield Event(kind, place, text, time=time, attachments=attachments_of(message))
        return
    texts = [text_of(dig(result, "content")) for result in _results(step)]
    kind = Kind.COMPACTION if dig(step, "extra", "context_management") else Kind.NOTE
    yield Event(kind, place, "\n".join(filter(None, [text_of(message), *texts])), time=time)


def _agent_step(step: Step, place: Place, agent: Step) -> Iterator[Item]:
    time, text = as_time(step.get("timestamp")), reply_text(step.get("message"))
    if usage := _usage(as_dict(step.get("metrics"))):
        usage.model, usage.time = as_str(step.get("model_name") or agent.get("model_name")), time
        if agent.get("name") == "claude-code":  # it repeats a response's usage, with no id
            usage.key = f"{place.part} {usage.tokens.input} {usage.tokens.cache_read}"
        yield usage
    keys = "tool_call_id", "function_name"
    calls = [call_in(call, at, *keys) for call, at in listed(step, place, "tool_calls")]
    unclaimed, extra = _pair(calls, step, place), step.get("extra")
    reason = dig(extra, "llm_response", "finish_reason") or dig(extra, "stop_reason")
    stop = Stop.CALLS if unclaimed else stop_of(reason)
    thinking = as_text(step.get("reasoning_content"))
    yield from response_events(calls, place, text, thinking, time=time, stop=stop)
    for result in unclaimed:
        yield Event(Kind.RESULT, result.place, time=time, result=result)
    if not calls and SPELLED_CALL in text:
        yield CALLS_AS_TEXT
    if not calls and TERMINUS_DONE.search(text):
        yield Event(Kind.END, place, time=time)


def _pair(calls: list[Event], step: Step, place: Place) -> list[Result]:
    """Give each call its result, by id or else by position, and return the results left over."""
    waiting: dict[str | None, list[Event]] = {}
    for call in reversed(calls):
        waiting.setdefault(call.call_id, []).append(call)
    unnamed = []
    for entry, at in listed(step, place, "observation", "results"):
        result = _result(entry, step, at)
        if (call_id := as_str(entry.get("source_call_id"))) and waiting.get(call_id):
            waiting[call_id].pop().result = result
        else:
            unnamed.append(result)
    open_calls = [call for call in calls if call.result is None]
    if len(unnamed) == 1 and open_calls:
        unnamed = _split_terminus_screen(unnamed[0], open_calls)
    for call, result in zip(open_calls, unnamed, strict=False):
        call.result = result
    return unnamed[len(open_calls) :]


def _result(entry: Step, step: Step, place: Place) -> Result:
    """The format has no error flag, but some producers add one."""
    marks = (dig(owner, "extra", "tool_result_is_error") for owner in (entry, step))
    failed = next((mark for mark in marks if isinstance(mark, bool)), None)
    content = entry.get("content")
    if status := dig(entry, "extra", "metadata", "status"):  # Hermes
        result = read_result(text_of(content), place)
        result.status = result.status or STATUSES.get(as_text(status), Status.OK)
    else:
        result = result_of(text_of(content), place, failed)
    result.attachments = attachments_of(content)
    return result


def _references(step: Step) -> Iterator[tuple[str | None, Step]]:
    for result in _results(step):
        for reference in as_list(dig(result, "subagent_trajectory_ref")):
            yield as_str(dig(result, "source_call_id")), as_dict(reference)


def _results(step: Step) -> list[Json]:
    return as_list(dig(step, "observation", "results"))


def _usage(metrics: dict[str, Json], prefix: str = "") -> Usage | None:
    given, output, read = (
        as_int(metrics.get(f"{prefix}{name}_tokens")) for name in ("prompt", "completion", "cached")
    )
    if given is None and output is None and "prompt_tokens" not in metrics:
        return None
    written = as_int(dig(metrics, "extra", f"{prefix}cache_creation_input_tokens"))
    if given is not None and written and given < (read or 0) + written:
        given = added(given, written)  # an early converter left it out
    cost = as_float(metrics.get(f"{prefix}cost_usd")) or None
    return Usage(Tokens(given, output, read, written), cost_usd=cost)


def _stated_total(trajectory: dict[str, Json], requests: list[Usage]) -> Iterator[Usage | Gap]:
    """What the stated total adds to the steps' own usage."""
    stated = _usage(as_dict(trajectory.get("final_metrics")), "total_")
    if stated is None:
        return
    unlisted = (stated.tokens.input or 0) - sum(each.tokens.input or 0 for each in requests)
    if not requests:
        stated.total, stated.model = True, as_str(dig(trajectory, "agent", "model_name"))
        yield stated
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
