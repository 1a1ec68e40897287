"""A run's timeline as data and as JSON: its turns with their totals, and the selected steps."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from .. import words
from ..diagnose import diagnose
from ..errors import RundebugError
from ..model import Charge, Diagnosis, Finding, Hypothesis, Incident, Json, Run, Step, Turn
from ..relative_paths import with_relative_paths
from ..usage.breakdown import Spend, spend_by_agent, spend_by_turn
from . import filters
from .filters import FileIndex

Role = Literal["decisive", "for", "against"]


class Mention(NamedTuple):
    """What a step is to a hypothesis that cites it."""

    role: Role
    rank: int
    hypothesis: Hypothesis


class IncidentMention(NamedTuple):
    """What a step is to an incident that cites it."""

    role: Literal["decisive", "evidence", "reaction"]
    incident: Incident


class Entry(Struct, frozen=True):
    """A step in its place in the tree."""

    step: Step
    turn: int
    depth: int
    mentions: tuple[Mention, ...]
    incidents: tuple[IncidentMention, ...]
    findings: tuple[Finding, ...]  # those whose first citation it is
    request: Charge | None  # the model request that wrote it, where requests are recorded
    relation: str | None = None  # what it did with the file that was asked about
    match: str | None = None  # the line in which the search found its text

    @property
    def cited(self) -> bool:
        return bool(self.mentions)


class Timeline(Struct, frozen=True):
    run: Run
    diagnosis: Diagnosis
    entries: tuple[Entry, ...]
    turns: dict[int, Turn]
    turn_spend: dict[int, Spend]
    agent_spend: dict[int, Spend]
    incidents: dict[int, Incident]  # by turn


def timeline(
    run: Run,
    diagnosis: Diagnosis,
    only: Sequence[str] = (),
    grep: str | None = None,
    touching: str | None = None,
) -> Timeline:
    """The steps that pass every filter given."""
    mentions, findings = _mentions(diagnosis), defaultdict(list)
    for finding in diagnosis.findings:
        findings[finding.evidence[0].step].append(finding)
    incidents = _incident_mentions(diagnosis)
    relations = FileIndex(run).touching(touching) if touching else {}
    requests = {
        charge.step: charge for charge in run.header.charges if not (charge.total or charge.purpose)
    }
    turns = run.turns
    entries = []
    for turn in turns:
        for step in turn.steps:
            number = step.number
            marks = (number in mentions, number in incidents)
            if only and filters.kinds_of(step, *marks).isdisjoint(only):
                continue
            match = filters.find(step, grep) if grep else None
            if (touching and number not in relations) or (grep and not match):
                continue
            entry = Entry(
                step,
                turn.number,
                turn.depths[step.agent],
                mentions.get(number, ()),
                tuple(incidents.get(number, ())),
                tuple(findings.get(number, ())),
                requests.get(number),
                relations.get(number),
                match,
            )
            entries.append(entry)
    by_number = {turn.number: turn for turn in turns}
    return Timeline(
        run,
        diagnosis,
        tuple(entries),
        by_number,
        spend_by_turn(run),
        spend_by_agent(run),
        {incident.turn: incident for incident in diagnosis.incidents},
    )


def screen_timeline(
    run: Run, only: Sequence[str] = (), grep: str | None = None, touching: str | None = None
) -> Timeline:
    """The timeline with paths relative to the project. Searches still see the whole paths."""
    shown = with_relative_paths(run)
    diagnosis = diagnose(shown)
    found = timeline(run, diagnosis, only, grep, touching)
    entries = (replace(each, step=shown.steps[each.step.number - 1]) for each in found.entries)
    return replace(found, run=shown, entries=tuple(entries))


def step_range(run: Run, first: int | None, last: int | None) -> range:
    """The step numbers from `first` to `last`. A range with no step in it is refused."""
    count = len(run.steps)
    if first is not None and not 1 <= first <= count:
        raise RundebugError(f"Run {run.id} has no step {first}: its last is {count}.")
    if last is not None and last < (first or 1):
        raise RundebugError(f"There are no steps from {first or 1} to {last}.")
    return range(first or 1, (last or count) + 1)


def between(whole: Timeline, first: int | None, last: int | None) -> list[Entry]:
    """The steps from `first` to `last`, in the order of their numbers."""
    wanted = step_range(whole.run, first, last)
    entries = (entry for entry in whole.entries if entry.step.number in wanted)
    return sorted(entries, key=lambda entry: entry.step.number)


def _mentions(diagnosis: Diagnosis) -> dict[int, tuple[Mention, ...]]:
    mentions: dict[int, tuple[Mention, ...]] = {}
    for rank, hypothesis in enumerate(diagnosis.hypotheses, 1):
        roles: dict[int, Role] = {cited.step: "against" for cited in hypothesis.against}
        roles.update((cited.step, "for") for cited in hypothesis.evidence)
        roles[hypothesis.evidence[0].step] = "decisive"
        for step, role in roles.items():
            mentions[step] = (*mentions.get(step, ()), Mention(role, rank, hypothesis))
    return mentions


def _incident_mentions(diagnosis: Diagnosis) -> dict[int, list[IncidentMention]]:
    mentions = defaultdict(list)
    for incident in diagnosis.incidents:
        roles = {cited.step: IncidentMention("evidence", incident) for cited in incident.evidence}
        if incident.reaction:
            roles[incident.reaction.step] = IncidentMention("reaction", incident)
        roles[incident.evidence[0].step] = IncidentMention("decisive", incident)
        for step, mention in roles.items():
            mentions[step].append(mention)
    return mentions


def timeline_record(timeline: Timeline, entries: Iterable[Entry], text: bool) -> dict[str, Json]:
    """With `text`, each step also has all the text that is kept of it."""
    run = timeline.run
    return {
        "run_id": run.id,
        "format": run.header.format,
        "keep": run.header.keep,
        "totals": timeline.diagnosis.totals,
        "turns": timeline.turn_spend,
        "agents": timeline.agent_spend,
        "incidents": timeline.diagnosis.incidents,
        "steps": [step_record(entry, text) for entry in entries],
    }


def step_record(entry: Entry, text: bool) -> dict[str, Json]:
    step, outcome = entry.step, entry.step.outcome
    record = {
        "step": step.number,
        "turn": entry.turn,
        "agent": step.agent,
        "parent": step.parent,
        "kind": step.kind,
        "tool": step.tool,
        "action": step.facts.action,
        "summary": words.summary(step),
        "status": step.status,
        "exit_code": outcome and outcome.exit_code,
        "failed": step.failed,
        "cited": entry.cited,
        "incidents": [{"turn": each.incident.turn, "role": each.role} for each in entry.incidents],
        "time": step.time,
        "seconds": step.seconds and round(step.seconds, 3),
        "tokens": entry.request and entry.request.tokens,
        "part": step.place.part,
        "line": step.place.line,
        "pointer": step.place.pointer,
        "call_id": step.call_id,
        "paths": step.paths,
        "quote": step.quote,
        "relation": entry.relation,
    }
    return record | {"body": step.body, "excerpt": step.excerpt} if text else record
