"""From a line of code to the turn that wrote it, what was asked there, and what ran after."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import groupby
from math import inf
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ...diagnose import diagnose
from ...diagnose.coverage import checks_after, covering_kinds
from ...errors import StoreError
from ...model import (
    CheckKind,
    Diagnosis,
    FileChange,
    Incident,
    JsonObject,
    Risk,
    Run,
    Step,
    StepLists,
    Tag,
    Turn,
    request_of,
)
from ...relative_paths import project_path, shortener
from ...store.lines import Change
from .differences import spans

_WRITER_KEYS = ("run_id", "turn", "step", "time", "model", "check", "incident", "risks")


class LaterCheck(NamedTuple):
    """A check that ran after an edit, and can have covered its file."""

    step: Step
    kind: CheckKind
    command: str | None

    @property
    def ok(self) -> bool | None:
        """None where neither the output nor the exit code shows it."""
        return next((each.ok for each in self.step.facts.checks if each.kind == self.kind), None)


class Session:
    """A stored run, with what is looked up in it for each of its edits."""

    def __init__(self, run: Run) -> None:
        self.run, self.lists, self.shorten = run, StepLists(run.steps), shortener(run)
        self.steps = dict(zip(run.step_keys, run.steps, strict=True))
        self.turns = {step.number: turn for turn in run.turns for step in turn.steps}

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return diagnose(self.run)

    def later_check(self, step: Step, kind: CheckKind) -> LaterCheck:
        call = self.run.call_of(step)
        return LaterCheck(step, kind, call.line and self.shorten(call.line))


class Writer(Struct, frozen=True, dict=True, eq=False):
    """The edit that wrote some lines."""

    session: Session
    step: Step
    change: FileChange
    path: str  # of the file that it wrote them in
    until: float = inf  # the step at which its session replaced them

    @property
    def run(self) -> Run:
        return self.session.run

    @property
    def turn(self) -> Turn:
        return self.session.turns[self.step.number]

    def replaced_by(self, later: "Writer | None") -> "Writer":
        """Without the checks from that edit on, which ran other lines."""
        is_own = later and later.session is self.session
        return replace(self, until=later.step.number) if later and is_own else self

    @property
    def request(self) -> Step | None:
        return request_of(self.turn, self.run.turns)

    @property
    def model(self) -> str | None:
        """That of the agent's latest request by then."""
        charges = (each for each in self.run.header.charges if each.model and not each.purpose)
        own = [each for each in charges if each.agent == self.step.agent]
        earlier = [each for each in own if each.step <= self.step.number]
        chosen = max(earlier, key=lambda each: each.step) if earlier else next(iter(own), None)
        return chosen.model if chosen else None

    @cached_property
    def checks(self) -> list[LaterCheck]:
        """The last of each kind, in the order in which they ran."""
        last = {
            kind: step
            for step in checks_after(self.step, self.change, self.session.lists, self.until)
            for kind in sorted(covering_kinds(step, self.change))
        }
        tests = last.get("test")
        if tests and tests.succeeded and last.get("build", tests).number < tests.number:
            del last["build"]  # tests that pass show that it builds now
        found = (self.session.later_check(step, kind) for kind, step in last.items())
        return sorted(found, key=lambda each: (each.step.number, each.ok is not None, not each.ok))

    @property
    def claims_tests(self) -> bool:
        return self.turn.said(Tag.TESTS_PASS)

    @property
    def check(self) -> LaterCheck | None:
        """The last one. Where the answer says that tests pass, a build is not that check."""
        fitting = [each for each in self.checks if each.kind == "test" or not self.claims_tests]
        return fitting[-1] if fitting else None

    @property
    def incident(self) -> Incident | None:
        incidents = self.session.diagnosis.incidents
        return next((each for each in incidents if each.turn == self.turn.number), None)

    @property
    def risks(self) -> list[Risk]:
        """Those that cite this edit."""
        return [
            risk
            for risk in self.session.diagnosis.risks
            if any(citation.step == self.step.number for citation in risk.evidence)
        ]

    def as_json(self) -> JsonObject:
        check, incident = self.check, self.incident
        return {
            "run_id": self.run.id,
            "turn": self.turn.number,
            "step": self.step.number,
            "time": self.step.time,
            "model": self.model,
            "check": check
            and {
                "step": check.step.number,
                "ok": check.ok,
                "command": check.command,
                "kind": check.kind,
            },
            "incident": incident and incident.kind,
            "risks": list(dict.fromkeys(risk.kind for risk in self.risks)),
        }


class Blamed(NamedTuple):
    """Some lines of a file, each with its writer, or with None if no stored session wrote it."""

    path: str
    writers: dict[int, Writer | None]  # by line, from 1
    gap: str | None = None

    def ranges(self) -> Iterator[tuple[range, Writer | None]]:
        for writer, lines in groupby(self.writers, self.writers.get):
            yield from ((span, writer) for span in spans(lines))

    def records(self) -> Iterator[JsonObject]:
        for span, writer in self.ranges():
            place = {"path": self.path, "first_line": span[0], "last_line": span[-1]}
            yield place | (writer.as_json() if writer else dict.fromkeys(_WRITER_KEYS))


class Writers:
    """Loads each run once, and only if it wrote a line."""

    def __init__(self, load: Callable[[str], Run], warn: Callable[[str], None]) -> None:
        self._load, self._warn = load, warn
        self._sessions: dict[str, Session | None] = {}
        self._writers: dict[Change, Writer | None] = {}

    def session(self, run_id: str) -> Session | None:
        if run_id not in self._sessions:
            try:
                self._sessions[run_id] = Session(self._load(run_id))
            except StoreError as error:  # it is damaged, or was deleted meanwhile
                self._sessions[run_id] = None
                self._warn(str(error))
        return self._sessions[run_id]

    def of(self, change: Change) -> Writer | None:
        if change not in self._writers:
            self._writers[change] = self._writer(change)
        return self._writers[change]

    def blamed(self, path: str, changes: Mapping[int, Change | None], gap: str | None) -> Blamed:
        writers = {at + 1: self.of(change) if change else None for at, change in changes.items()}
        return Blamed(path, writers, gap)

    def _writer(self, change: Change) -> Writer | None:
        session = self.session(change.run_id)
        step = session.steps.get(change.step) if session else None
        if not (session and step and step.facts.changes[change.position :]):
            return None
        own = step.facts.changes[change.position]
        # The run's own spelling, to which the owner's hide rules have been applied.
        path = dict(zip(step.facts.files, step.paths, strict=False)).get(own.file, "")
        return Writer(session, step, own, project_path(path, session.run.session))
