"""Capture, on its own thread: each session's hook calls become a redacted run that grows."""

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...adapters.shared.values import as_text
from ...adapters.tools import describe
from ...adapters.unread import Unread
from ...core.ingest import Ingest, learn
from ...core.model import About, Gap, Item, Omitted, Place, Private, Purpose
from ...core.store import FromCapture, NewRecords, encode_step
from ...workbench import Workbench
from . import HookCall, asks_for_review
from .events import OPEN_TURN, Agent, dropped_events, usage_of

FORMAT = "hermes-capture"
MOST_SESSIONS = 32  # a session that is evicted and comes back is a new run
WITH_HISTORY = ("pre_llm_call", "pre_api_request")  # only these can begin a run
MOST_REVIEWS = 256

log = logging.getLogger(__name__)


class Recording:
    """One session with its subagents, and the run that they are stored as."""

    def __init__(self, home: Path, session: str) -> None:
        self.workbench = Workbench(home)
        self.settings = self.workbench.settings
        self.agents = {session: Agent()}
        self.dropped = 0
        self._redactor = self.workbench.redactor()
        self._ingest = Ingest(FORMAT, self.settings.keep, self._redactor, describe, is_live=True)
        self._unsaved: list[Item] = [Private(session), About(session, harness="hermes")]
        self._unread = Unread()
        self._hook_calls = 0
        self._run_id: str | None = None

    def agent(self, name: str) -> Agent | None:
        """By its session's id or, as approvals have it, by the id of its turn."""
        by_turn = (agent for agent in self.agents.values() if agent.turn == name)
        return self.agents.get(name) or next(by_turn, None)

    def take(self, hook_call: HookCall, agent: Agent) -> None:
        self._hook_calls += 1
        if hook_call.hook == "subagent_start":
            child = as_text(hook_call.payload["child_session_id"])
            self.agents[child] = Agent(child, agent.delegating_call())
            self._unsaved.append(Private(child))
            return
        try:
            for item in agent.read(hook_call, Place(self._hook_calls, part="hooks")):
                self._unsaved.append(item)
                self._unread.note(item)
        except Exception:  # a payload of another shape costs that one event
            self.dropped += 1
        with suppress(RuntimeError):  # Hermes changed it meanwhile, and will send it again
            self._unsaved.append(Omitted(list(self._unread.values_in(hook_call.payload))))

    def take_review(self, hook_call: HookCall) -> None:
        """The host's review is billed, but is no step of the session."""
        if hook_call.hook == "post_api_request":
            usage = usage_of(hook_call.payload, hook_call.time)
            self._unsaved.append(replace(usage, purpose=Purpose.OTHER))

    def leave(self) -> None:
        for agent in self.agents.values():
            self._unsaved += agent.leave()

    def save(self) -> None:
        items, self._unsaved = self._unsaved, []
        for item in items:
            learn(item, self._redactor)
        steps = [step for item in items for step in self._ingest.add(item)]
        waiting, header = self._ingest.waiting(), self._ingest.header()
        header = replace(header, gaps=(*header.gaps, *self._gaps()))
        if self._run_id or steps or waiting:
            rest = header, self._ingest.session()
            run = NewRecords(
                map(encode_step, steps),
                lambda: rest,
                None,
                map(encode_step, waiting),
                self._ingest.line_hashes,
            )
            [self._run_id] = self.workbench.store.save(FromCapture(self._run_id), [run])

    def _gaps(self) -> Iterator[Gap]:
        if any(agent.turn for agent in self.agents.values()):
            yield OPEN_TURN
        if self.dropped:
            yield dropped_events(self.dropped)


class Recorder:
    """Sends each hook call to its session's recording."""

    def __init__(self) -> None:
        self._recordings: dict[Path, list[Recording]] = defaultdict(list)  # least recent first
        self._reviews: deque[str] = deque(maxlen=MOST_REVIEWS)  # the ids of their turns

    def write(self, hook_calls: Iterable[HookCall], dropped: Counter[str], leaving: bool) -> None:
        by_home: dict[Path, list[HookCall]] = {home: [] for home in self._recordings}
        for hook_call in hook_calls:
            by_home.setdefault(hook_call.home, []).append(hook_call)
        for home, own in by_home.items():
            try:
                self._write(home, own, dropped, leaving)
            except Exception as error:  # such as damaged settings; its text may quote the trace
                log.warning("rundebug cannot capture: %s", type(error).__name__)
                self._recordings[home].clear()

    def _write(
        self, home: Path, hook_calls: list[HookCall], dropped: Counter[str], leaving: bool
    ) -> None:
        settings, recordings = Workbench(home).settings, self._recordings[home]
        # A run has one value of `keep`, so a change of the settings ends it.
        recordings[:] = [each for each in recordings if each.settings == settings]
        if not settings.lanes.capture:
            return
        changed = {recording for hook_call in hook_calls if (recording := self._take(hook_call))}
        for recording in list(recordings):
            lost = sum(count for name, count in dropped.items() if recording.agent(name))
            recording.dropped += lost
            if leaving and any(agent.turn for agent in recording.agents.values()):
                recording.leave()
            elif not (lost or recording in changed):
                continue
            self._save(recording, recordings)
        del recordings[:-MOST_SESSIONS]

    def _take(self, hook_call: HookCall) -> Recording | None:
        recordings, in_review = self._recordings[hook_call.home], self._in_review(hook_call)
        for recording in reversed(recordings):
            if agent := recording.agent(hook_call.sender):
                recordings.remove(recording)
                break
        else:
            if in_review or hook_call.hook not in WITH_HISTORY:
                return None
            recording = Recording(hook_call.home, hook_call.sender)
            agent = recording.agents[hook_call.sender]
        recordings.append(recording)
        if in_review:
            recording.take_review(hook_call)
        else:
            recording.take(hook_call, agent)
        return recording

    def _in_review(self, hook_call: HookCall) -> bool:
        turn = hook_call.payload.get("turn_id")
        asks_for_one = asks_for_review(hook_call.payload.get("user_message"))
        if asks_for_one and turn and turn not in self._reviews:
            self._reviews.append(turn)
        return asks_for_one or turn in self._reviews

    def _save(self, recording: Recording, recordings: list[Recording]) -> None:
        """If the run was deleted or the disk is full, the session's next request starts afresh."""
        try:
            recording.save()
        except Exception as error:
            log.warning("rundebug cannot store a captured run: %s", type(error).__name__)
            recordings.remove(recording)
