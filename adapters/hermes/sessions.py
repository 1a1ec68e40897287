"""Hermes sessions as runs, each with its subagents and its usage.

`hermes sessions export --format jsonl` writes one session a line. Live read supplies the same rows.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from msgspec.structs import replace

from ...core.model import (
    About,
    Event,
    Gap,
    Item,
    Json,
    Kind,
    NewRun,
    Place,
    Private,
    Status,
    Tokens,
    Usage,
)
from ..shared.content import of_subagent, text_of
from ..shared.results import Report
from ..shared.usage import cached_apart
from ..shared.values import (
    Record,
    as_dict,
    as_float,
    as_int,
    as_list,
    as_str,
    as_text,
    as_time,
    decoded,
    dig,
)
from ..source import Source
from ..tools import goals
from .messages import Conversation

PERSONAL = ("id", "user_id", "session_key", "chat_id", "thread_id", "parent_session_id")
SAME_SAVE = 0.01  # seconds within which a compaction writes its rows
DEEPEST = 50
RESETS = ("session_reset", "session_switch", "idle", "daily", "suspended", "resume_pending_expired")
ENDINGS = {Status.ERROR: Kind.ERROR, Status.TIMEOUT: Kind.LIMIT, Status.CANCELLED: Kind.INTERRUPT}

PROVIDER_ERRORS = Gap(
    "provider_errors",
    "A Hermes export has no provider errors, retries or calls that the host dropped.",
    "Look in Hermes's logs/agent.log, or turn on lanes.live_read and import with --session.",
)
COMPACTED = Gap(
    "compacted",
    "The history from before a compaction, which a Hermes export leaves out.",
    "Turn on lanes.live_read and import with --session.",
)


class Session:
    """A session's row with its `messages`, and the place of the message at each index."""

    def __init__(self, row: dict[str, Json], place_of: Callable[[int], Place]) -> None:
        self.row, self.place_of = row, place_of
        self.id = as_text(row.get("id"))
        config, parent = decoded(row.get("model_config")), as_str(row.get("parent_session_id"))
        self.branched_from = as_str(dig(config, "_branched_from"))
        self.reset_from = as_str(dig(config, "_reset_from"))
        # These name a parent too, but are conversations of their own. A compaction's sequel
        # inherits the marks, which then name an earlier session.
        self.parent = None if parent in (self.branched_from, self.reset_from) else parent
        self.folder = as_str(row.get("git_repo_root")) or as_str(row.get("cwd")) or None
        self.started = as_time(row.get("started_at")) or 0.0

    @property
    def messages(self) -> list[dict[str, Json]]:
        return [as_dict(message) for message in as_list(self.row.get("messages"))]

    def is_part_of(self, parent: "Session") -> bool:
        """As a subagent or a sequel. Some hosts mark a reset only by how the parent ended."""
        chat = self.row.get("session_key")
        same_chat = chat and chat == parent.row.get("session_key")
        was_reset = same_chat and parent.row.get("end_reason") in RESETS
        return self.parent == parent.id and not was_reset


class ChildSessions:
    """Child sessions, each of which is read once, with the session that it came from."""

    def __init__(self, children: Iterable[Session]) -> None:
        self._children: dict[str | None, list[Session]] = defaultdict(list)
        for child in sorted(children, key=lambda child: child.started):
            self._children[child.parent].append(child)

    def run(self, session: Session) -> Iterator[Item]:
        """Everything in a top-level session and in those that descend from it."""
        yield About(session.id or None, session.folder, family=session.branched_from)
        yield About(branch=as_str(session.row.get("git_branch")))
        yield from self._items(session, 0)

    def left_over(self) -> Iterator[Session]:
        """Children that no run has taken, as when their parent is absent. Oldest first."""
        waiting = [child for children in self._children.values() for child in children]
        for child in sorted(waiting, key=lambda child: child.started):
            if child in (siblings := self._children[child.parent]):
                siblings.remove(child)
                yield child

    def _items(self, session: Session, depth: int) -> Iterator[Item]:
        waiting = self._children[session.id] if depth < DEEPEST else []
        children = [child for child in waiting if child.is_part_of(session)]
        waiting[:] = [child for child in waiting if not child.is_part_of(session)]
        # Older hosts go on in a new session after each compaction.
        has_sequel = children and session.row.get("end_reason") == "compression"
        sequel = children.pop() if has_sequel else None
        conversation = Conversation()
        events = _events(session, conversation)
        started = _started_by(events, children, conversation.refused)
        yield from (Private(as_text(session.row[key])) for key in PERSONAL if session.row.get(key))
        if title := as_str(session.row.get("title")):
            yield About(title=title)
        yield from conversation.gaps
        # A subagent's usage is in its own session, which the export of one session lacks.
        lacks_a_child = any(not own for index, own in started.items() if index is not None)
        yield from usage_of(session.row, None, partial=lacks_a_child)
        for child in started.get(None, ()):
            yield from of_subagent(self._items(child, depth + 1), child.id, None)
        latest: dict[str | None, list[Session]] = {}
        for index, event in enumerate(events):
            if event.kind is Kind.RESULT and (reports := conversation.reports.get(event.place)):
                yield from _endings(reports, latest.get(event.call_id, []), event)
            yield event
            if event.kind is Kind.CALL:
                latest[event.call_id] = started.get(index, [])
                for child in latest[event.call_id]:
                    yield from of_subagent(self._items(child, depth + 1), child.id, event.call_id)
        if sequel:
            yield from self._items(sequel, depth + 1)


def _events(session: Session, conversation: Conversation) -> list[Event]:
    rows = list(enumerate(session.messages))
    if all(as_int(message.get("id")) for _, message in rows):
        rows.sort(key=lambda row: row[1]["id"])
    events = [
        event
        for index, message in rows
        for event in conversation.read(message, session.place_of(index))
    ]
    _forget_rewritten_times(events)
    return events


def _forget_rewritten_times(events: list[Event]) -> None:
    """A compaction saves the messages that it keeps again, with its own time."""
    times = (event.time for event in reversed(events) if event.kind is Kind.COMPACTION)
    if (saved := next(times, None)) is None:
        return
    for event in events:
        if event.kind is not Kind.COMPACTION and abs((event.time or 0) - saved) < SAME_SAVE:
            event.time = None
            if event.result:
                event.result.time = None


def _started_by(
    events: list[Event], children: list[Session], refused: set[str | None]
) -> dict[int | None, list[Session]]:
    """The children by the index of their call, in its order. None has those without a call."""
    by_goal: dict[str, deque[Session]] = defaultdict(deque)
    for child in children:
        by_goal[_goal(child)].append(child)
    started: dict[int | None, list[Session]] = {}
    for index, event in enumerate(events):
        if event.tool == "delegate_task" and event.call_id not in refused:
            waiting = (by_goal[goal.strip()] for goal in goals(event.arguments or {}))
            started[index] = [queue.popleft() for queue in waiting if queue]
    started[None] = [child for waiting in by_goal.values() for child in waiting]
    return started


def _goal(child: Session) -> str:
    asked = (message for message in child.messages if message.get("role") == "user")
    return text_of(next(asked, {}).get("content")).strip()


def _endings(reports: list[Report], children: list[Session], result: Event) -> Iterator[Event]:
    """How each subagent ended, where only its parent's record shows that."""
    for index, report in enumerate(reports):
        child = children[index] if len(children) == len(reports) else None
        if kind := _ending(report, child):
            agent = child.id if child else f"{result.call_id} {index}"
            ending = Event(kind, result.place, report.summary or report.said, time=result.time)
            yield replace(ending, agent=agent, parent_call=result.call_id)


def _ending(report: Report, child: Session | None) -> Kind | None:
    if report.status in ENDINGS or not report.unfinished:
        return ENDINGS.get(report.status)
    if child is None:
        return Kind.LIMIT
    # A child that ran out of turns says so in its own record, and closes with a reply.
    closed = child.messages and child.messages[-1].get("role") == "assistant"
    return None if closed else Kind.ERROR


def tokens_of(counts: dict[str, Json]) -> Tokens:
    """Hermes leaves the cache out of `input_tokens`, in its sessions and its hooks alike."""
    cached = (counts.get(f"cache_{use}_tokens") or 0 for use in ("read", "write"))
    return cached_apart(counts.get("input_tokens", 0), counts.get("output_tokens", 0), *cached)


def usage_of(row: dict[str, Json], agent: str | None, partial: bool = False) -> Iterator[Usage]:
    tokens = tokens_of(row)
    if not (tokens.input or tokens.output):
        return
    status = row.get("cost_status")
    billed = as_float(row.get("actual_cost_usd")) if status == "actual" else None
    priced = status in ("estimated", "actual", "included")  # else the host writes 0 for unknown
    cost = billed or (as_float(row.get("estimated_cost_usd")) if priced else None)
    model, estimated = as_str(row.get("model")), status == "estimated"
    yield Usage(tokens, model, cost, estimated, partial, total=True, agent=agent)


def recognise(head: Sequence[Record]) -> bool:
    return any(_is_session(record) and record.has("started_at") for record in head)


def read(source: Source) -> Iterator[Item]:
    sessions = ChildSessions(session for session in _sessions(source) if session.parent)
    top_level = (session for session in _sessions(source) if not session.parent)
    for index, session in enumerate(chain(top_level, sessions.left_over())):
        if index:
            yield NewRun()
        for item in sessions.run(session):
            yield item
            if isinstance(item, Event) and item.kind is Kind.COMPACTION:
                yield COMPACTED
        yield PROVIDER_ERRORS


def _sessions(source: Source) -> Iterator[Session]:
    for record in filter(_is_session, source.records()):
        yield Session(record.value, partial(record.at, "messages"))


def _is_session(record: Record) -> bool:
    return record.has("id") and isinstance(record.get("messages"), list)
