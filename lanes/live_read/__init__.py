"""Live read: a Hermes session from its profile's database, and its requests from agent.log."""

import hashlib
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cache, partial
from pathlib import Path

from msgspec import Struct

from ...adapters.files import Progress, Trace
from ...adapters.hermes.messages import Conversation
from ...adapters.hermes.sessions import ChildSessions, Session, usage_of
from ...adapters.projects import Project, project_of, with_projects
from ...adapters.shared.chat import HERMES_SUMMARIES, hermes_user_kind
from ...adapters.shared.content import text_of
from ...adapters.shared.values import as_arguments, as_int, as_list, as_text, as_time, dig
from ...adapters.tools import bridged
from ...adapters.unread import Unread
from ...bulk import scan
from ...bulk.jobs import Job
from ...core.errors import InputError
from ...core.model import Event, Gap, Item, Json, Keep, Kind, Omitted, Place, Tokens, Usage
from ...core.model.events import Lazy
from ...core.normalize import private_key
from ...workbench import Imported, Workbench
from .rows import DATABASE, Row, every_message, list_sessions, read_sessions

# The log has what the database lacks: each model request.
LINE = re.compile(
    r"(?P<clock>\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}) \w+ \[(?P<session>[^\]\s]+)\] "
    r"agent\.(?:conversation_loop|turn_context): "
    r"(?:\[subagent-\d+\] )?(?P<said>.*)"
)
ANSWERED = re.compile(
    r"API call #\d+: model=(?P<model>\S+) provider=\S+ in=(?P<input>\d{1,12}) "
    r"out=(?P<output>\d{1,12}) total=\d+ latency=(?P<seconds>\d+\.\d+)s"
    r"(?: cache=(?P<cached>\d{1,12})/\S* \S*)?(?: write=(?P<written>\d{1,12}))?"
)
FAILED = ("API call failed (attempt", "Invalid API response (retry")
GAVE_UP = (
    *("API call failed after", "Non-retryable client error", "Invalid API response after"),
    *("Context length exceeded", "Context compression failed", "Context overflow"),
    *("413 ", "Output-cap error", "Turn ended: reason=all_retries_exhausted"),
)
NEW_TURN = "conversation turn: "
REVIEW = " thread=bg-review"  # the host's own review of a finished turn logs under the same id
ZONES = range(-12 * 3600, 14 * 3600 + 1, 900)

FORMAT = "hermes"
NO_LOG = Gap(
    "provider_errors",
    "Hermes's agent.log has no lines for this session, so provider errors and retries are unknown.",
    "`hermes -z` writes no log, and old logs are rotated away. Turn on lanes.capture.",
)
DROPPED_REPLIES = Gap(
    "dropped_replies",
    "The model answered more often than Hermes saved. It drops a reply with unusable tool calls.",
    "Turn on lanes.capture, which records such replies.",
)

LOOKING_FOR_US = ("skill_view", "skills_list", "tool_search", "tool_describe")

BYTES_PER_MESSAGE = 3_000  # roughly


class Line(Struct, frozen=True):
    place: Place
    clock: float  # the writer's local time, read as if it were UTC
    said: str


def active_profile() -> Path:
    if host := sys.modules.get("hermes_constants"):
        return Path(host.get_hermes_home())
    local = Path(os.environ.get("LOCALAPPDATA", "").strip() or "~/AppData/Local")
    default = local / "hermes" if sys.platform == "win32" else "~/.hermes"
    return Path(os.environ.get("HERMES_HOME", "").strip() or default).expanduser()


def import_session(
    workbench: Workbench, session: str, keep: Keep | None = None, *, from_inside: bool = False
) -> list[Imported]:
    """Import one session and its children. `from_inside`: the session itself is asking."""
    trace = open_session(active_profile(), session, from_inside=from_inside)
    run_ids = workbench.add(trace.items, FORMAT, keep, trace.digest())
    return [Imported(run_id, DATABASE, FORMAT) for run_id in run_ids]


def open_session(profile: Path, session: str, from_inside: bool = False) -> Trace:
    sessions = read_sessions(profile, session)
    notes = [DROPPED_REPLIES] if any(map(_dropped_replies, sessions)) else []
    if from_inside:
        leave_out_the_question(sessions[0].row["messages"])
        leave_out_our_calls(sessions[0].row["messages"])
    if not sessions[0].messages:
        raise InputError("That Hermes session has no messages to explain yet.")
    try:
        lines = _log_lines(profile / "logs", {each.id for each in sessions})
    except OSError as error:
        raise InputError(f"Cannot read the log in {profile}: {error.strerror}.") from None
    if sessions[0].id not in lines:
        notes.append(NO_LOG)

    def items() -> Iterator[Item]:
        yield from with_projects(_with_requests(sessions, lines, from_inside))
        for each in sessions:
            agent = None if each is sessions[0] else each.id
            for row in each.row["side_usage"]:
                yield from usage_of(row, agent)
        yield from notes
        yield Omitted(Lazy(lambda: _everything(profile, sessions)))

    content = repr(([each.row for each in sessions], lines))
    digest = hashlib.sha256(content.encode()).hexdigest()
    return Trace(FORMAT, items, lambda: digest, len(content))


def _everything(profile: Path, sessions: list[Session]) -> Iterator[Item | Json]:
    unread = Unread()
    for messages in every_message(profile, sessions):
        conversation = Conversation()
        for message in messages:
            for event in conversation.read(message, Place(0)):
                unread.note(event)
                yield event
            yield from unread.values_in(message)


def _log_lines(folder: Path, sessions: Collection[str]) -> dict[str, list[Line]]:
    """The agent loop's lines for each of these sessions, oldest first, rotated files included."""
    rotated = [path for path in folder.glob("agent.log.*") if path.suffix[1:].isdecimal()]
    rotated.sort(key=lambda path: -int(path.suffix[1:]))
    lines: dict[str, list[Line]] = defaultdict(list)
    for path in filter(Path.is_file, [*rotated, folder / "agent.log"]):
        with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
            for number, text in enumerate(file, 1):
                found = LINE.match(text)
                if found and found["session"] in sessions and (clock := as_time(found["clock"])):
                    line = Line(Place(number, part=path.name), clock, found["said"].strip())
                    lines[found["session"]].append(line)
    return lines


def _requests(lines: list[Line], saved_at: Collection[float]) -> Iterator[Event | Usage]:
    """One session's answered and failed requests. `saved_at` has the times of its messages."""
    zone = _zone(lines, saved_at)
    failure: Event | None = None  # held until it is known whether the host tried again
    for line in lines:
        time, answered = line.clock - zone, ANSWERED.match(line.said)
        if failure and line.said.startswith(GAVE_UP):
            yield Event(Kind.ERROR, failure.place, failure.text, time=time)
            failure = None
        elif failure and (answered or line.said.startswith((*FAILED, NEW_TURN))):
            yield failure
            failure = None
        if answered:
            yield _usage(answered, time)
        elif line.said.startswith(FAILED) and REVIEW not in line.said:
            said = line.said.partition(" summary=")[2] or line.said
            failure = Event(Kind.RETRY, line.place, said, time=time)
    if failure:
        yield failure


def _usage(answered: re.Match[str], time: float) -> Usage:
    cached, written = int(answered["cached"] or 0), int(answered["written"] or 0) or None
    tokens = Tokens(int(answered["input"]), int(answered["output"]), cached, written)
    return Usage(tokens, answered["model"], time=time, seconds=float(answered["seconds"]))


def _zone(lines: list[Line], saved_at: Collection[float]) -> int:
    """The log has no time zone, so take the offset that lines it up with the most messages."""
    near = {round(time) + slack for time in saved_at for slack in range(-5, 6)}
    votes = Counter(zone for line in lines for zone in ZONES if round(line.clock) - zone in near)
    return max(ZONES, key=lambda zone: (votes[zone], -abs(zone)))


def _with_requests(
    sessions: list[Session], lines: dict[str, list[Line]], from_inside: bool
) -> Iterator[Item]:
    """The run as an export would give it, with each logged request put in its place."""
    items = list(ChildSessions(sessions[1:]).run(sessions[0]))
    events = _events_by_session(sessions, items)
    before: dict[int, list[Item]] = defaultdict(list)
    for session in reversed([each for each in sessions if events[each.id]]):
        own, position = events[session.id], 0
        saved_at = [as_time(message.get("timestamp")) or 0.0 for message in session.messages]
        for request in _requests(lines.get(session.id, []), saved_at):
            while position < len(own) and not _comes_before(request, own[position][1]):
                position += 1
            if position == len(own) and from_inside and isinstance(request, Usage):
                continue  # it was spent on the question
            request.agent = own[0][1].agent
            before[own[position][0] if position < len(own) else own[-1][0] + 1].append(request)
    for index, item in enumerate(items):
        yield from before[index]
        yield item
    yield from before[len(items)]


def _events_by_session(
    sessions: list[Session], items: list[Item]
) -> dict[str, list[tuple[int, Event]]]:
    owner = {message["id"]: each.id for each in sessions for message in each.messages}
    events: dict[str, list[tuple[int, Event]]] = defaultdict(list)
    for index, item in enumerate(items):
        if isinstance(item, Event):
            own = events[owner[item.place.line]]
            if not own or item.agent == own[0][1].agent:  # a parent's row may tell of a child's end
                own.append((index, item))
    return events


def _comes_before(request: Event | Usage, event: Event) -> bool:
    """An error ends its turn, although Hermes may save some of that turn's rows after it."""
    ends_turn = isinstance(request, Event) and request.kind is Kind.ERROR
    return (request.time or 0) <= (event.time or 0) and (event.kind is Kind.PROMPT or not ends_turn)


def _dropped_replies(session: Session) -> bool:
    replies = sum(
        message.get("role") == "assistant"
        and not text_of(message["content"]).startswith(HERMES_SUMMARIES)
        for message in session.messages
    )
    return (as_int(session.row.get("api_call_count")) or 0) > replies


def leave_out_the_question(messages: list[Row]) -> None:
    """Drop the last turns if they only call rundebug, so that the verdict is on the work before."""
    tools: list[str] = []
    for index in reversed(range(len(messages))):
        tools += _tools_called(messages[index])
        if any(not (_is_ours(tool) or tool in LOOKING_FOR_US) for tool in tools):
            break
        if _is_prompt(messages[index]):
            if not any(map(_is_ours, tools)):
                return
            del messages[index:]
            tools = []


def leave_out_our_calls(messages: list[Row]) -> None:
    """The agent may also ask in the middle of its work, and be refused."""
    kept: list[Row] = []
    ours: list[Json] = []
    for message in messages:
        if named := list(zip(as_list(message["tool_calls"]), _tools_called(message), strict=True)):
            ours = [dig(call, "id") for call, tool in named if _is_ours(tool)]
            if others := [call for call, tool in named if not _is_ours(tool)]:
                kept.append({**message, "tool_calls": others})
        elif message.get("role") != "tool" or message.get("tool_call_id") not in ours:
            kept.append(message)
    messages[:] = kept


def _tools_called(message: Row) -> list[str]:
    return [_tool_of(dig(call, "function")) for call in as_list(message["tool_calls"])]


def _tool_of(function: Json) -> str:
    """A batch counts as rundebug's only if all of it is."""
    name = as_text(dig(function, "name"))
    inner = bridged(name, as_arguments(dig(function, "arguments")))
    return min((tool for tool, _ in inner), key=_is_ours, default=name)


def _is_ours(tool: str) -> bool:
    return tool.startswith("rundebug_")


def _is_prompt(message: Row) -> bool:
    return (
        message.get("role") == "user"
        and hermes_user_kind(text_of(message["content"])) is Kind.PROMPT
    )


def has_sessions(profile: Path) -> bool:
    """It opens nothing, so it may be asked while the lane is off."""
    return os.path.isfile(profile / DATABASE)  # noqa: PTH113 (Path's can raise)


def hermes_sessions(profile: Path, project: Project | None) -> Iterator[scan.Session]:
    root_of = cache(project_of)
    for each in list_sessions(profile):
        if project is None or project.holds(each.folder):
            root = project.root if project else each.folder and root_of(each.folder)
            name = f"{profile / DATABASE}, session {each.id}"
            job = Job(name, each.messages * BYTES_PER_MESSAGE, partial(_open, profile, each.id))
            identity = private_key(FORMAT, each.id)
            yield scan.Session(FORMAT, identity, each.stamp, each.modified, root, job, DATABASE)


def _open(profile: Path, session: str, progress: Progress | None) -> Trace:
    try:
        return open_session(profile, session)
    except InputError:
        # It may have been busy, and the message names the profile: neither is for the store.
        raise OSError(0, "it cannot be read now. `import --session` says why") from None
