"""Derives a run's rows for the tables of `store/derived.py`.

A row's `key` is equal for the same turn, request or incident in another run of its family.
"""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b

import msgspec
from msgspec.structs import asdict, replace

from .. import words
from ..diagnose import diagnose
from ..model import FAILED, Charge, Diagnosis, Kind, Run, Step, billed_charges
from ..relative_paths import project_path
from ..store.derived import Row
from ..usage.breakdown import spend_by_turn
from ..usage.context import requests
from ..usage.losses import LossSource
from ..usage.prices import Amount, added, at_most
from .cost_rows import loss_rows, request_rows, spend_rows
from .families import COPIED
from .indexed_text import indexed_text
from .occurrences import occurrences
from .occurrences.reading import Reading
from .summary import OccurrenceKind, TopHypothesis

_TITLE_LENGTH = 200
_PASTED_TITLE = re.compile(r"[^\n]{1,60}:\s+# ([^\n]+)")  # "Do this:", and then a document
_MARKUP = re.compile(r"<(\w{1,40})>[^\s<]{0,80}</\1>|</?\w{1,40}>")  # tags, and fields of one word
_SHORTEST_REQUEST = 16  # bytes, which vary less between scripts than characters do


def rows_of(run: Run, messages: Mapping[int, str]) -> dict[str, list[Row]]:
    """By table, all that follows from a priced run's content."""
    diagnosis = diagnose(run)
    reading = Reading(run, diagnosis)
    step_keys = _keys((step.time, step.kind, step.call_id) for step in run.steps)
    openings = [(turn.prompts or turn.steps)[0].number for turn in run.turns]
    turn_keys = [step_keys[step - 1] for step in openings]
    # An incident is known by its turn, since its first citation can move as the session grows.
    incident_keys = {
        each.evidence[0].step: turn_keys[each.turn - 1] for each in diagnosis.incidents
    }

    def identity(sort: str, step: int) -> tuple[str, int | None]:
        if sort in (OccurrenceKind.INCIDENT, LossSource.INCIDENTS):
            return sort, incident_keys.get(step)
        return sort, step_keys[step - 1] if step else None

    turns = (
        turn | {"key": key, "step": step}
        for turn, step, key in zip(_turns(run), openings, turn_keys, strict=True)
    )
    incidents = [
        {"step": each.evidence[0].step, "turn": each.turn, "kind": each.kind, "found_by": each.by}
        for each in diagnosis.incidents
    ]
    risks = [asdict(each) | {"step": each.step, "found_by": each.by} for each in diagnosis.risks]
    losses, paid = list(loss_rows(reading)), list(request_rows(run, diagnosis))
    found = [asdict(each) | asdict(each.cost) for each in occurrences(reading)]
    reviews = _keys(
        [each.model, *(i.kind for i in each.incidents + each.risks)] for each in run.reviews
    )
    own_keys = (
        COPIED if step.copied else key for step, key in zip(run.steps, step_keys, strict=True)
    )
    changed = {path for step in run.steps if step.changed for path in step.changed_paths}
    contents = {
        "steps": array("q", own_keys).tobytes(),
        "reviews": array("q", reviews).tobytes(),
        "facts_version": run.header.facts_version,
        "has_totals": any(charge.total for charge in run.header.charges),
    }
    return {
        "history_runs": [_summary(reading)],
        "history_contents": [contents],
        "history_texts": [indexed_text(run, messages)],
        "history_files": [{"path": project_path(path, run.session)} for path in sorted(changed)],
        "history_turns": list(turns),
        "history_requests": _keyed(
            paid, ((row["time"], row["input_tokens"], row["output_tokens"]) for row in paid)
        ),
        "history_spend": spend_rows(paid),
        "history_incidents": _keyed(
            incidents, (turn_keys[each.turn - 1] for each in diagnosis.incidents)
        ),
        "history_risks": _keyed(risks, (identity(r.kind, r.step) for r in diagnosis.risks)),
        "history_losses": _keyed(losses, (identity(row["source"], row["step"]) for row in losses)),
        "history_occurrences": _keyed(found, (identity(row["kind"], row["step"]) for row in found)),
    }


def _keys(identities: Iterable[object]) -> list[int]:
    """A number for each, from its value and its ordinal among equals."""
    ordinals: Counter[bytes] = Counter()
    keys = []
    for identity in map(msgspec.json.encode, identities):
        ordinals[identity] += 1
        digest = blake2b(b"%b %d" % (identity, ordinals[identity]), digest_size=8).digest()
        keys.append(int.from_bytes(digest, signed=True))
    return keys


def _keyed(rows: Sequence[Row], identities: Iterable[object]) -> list[Row]:
    return [row | {"key": key} for row, key in zip(rows, _keys(identities), strict=True)]


def _summary(reading: Reading) -> Row:
    run, diagnosis = reading.run, reading.diagnosis
    trouble = _top_hypothesis(run, diagnosis)
    cost, repairs = diagnosis.totals.cost_usd, added(reading.repair_costs.values())
    return {
        **asdict(diagnosis.totals),
        **_times(run.steps),
        "format": run.header.format,
        "keep": run.header.keep,
        "verdict": diagnosis.verdict,
        "summary": diagnosis.summary,
        "trouble": trouble,
        "signature": trouble and trouble.signature()[0],
        "forked_from": run.header.forked_from,
        "altered": run.altered,
        "request": first_request(run),
        "models": _models(billed_charges(run)),
        "version": run.header.version,
        "branches": list(dict(run.session.branch_history[::-1]))[::-1],
        "turns": len(run.turns),
        "incident_count": len(diagnosis.incidents),
        "incidents": Counter(incident.kind for incident in diagnosis.incidents),
        "incidents_by": Counter(incident.by for incident in diagnosis.incidents),
        "risk_count": len(diagnosis.risks),
        "incident_cost": Amount() if cost is None else at_most(repairs, cost),
    }


def first_request(run: Run) -> str | None:
    """It stands in for a title. A greeting, a slash command or a bare link says too little."""
    typed = [step.excerpt for turn in run.turns for step in turn.prompts if step.excerpt]
    request: str | None = next(filter(_is_request, typed), typed[0] if typed else None)
    if request and request.startswith("<"):
        request = _MARKUP.sub(" ", request).strip() or request
    if pasted := _PASTED_TITLE.match(request or ""):
        request = pasted[1] if _is_request(pasted[1]) else request
    return request and words.one_line(request, _TITLE_LENGTH)


def _is_request(text: str) -> bool:
    prose = (word for word in text.split(maxsplit=_TITLE_LENGTH) if "/" not in word[:8])
    return len(" ".join(prose).encode()) >= _SHORTEST_REQUEST


def _models(charges: Iterable[Charge]) -> list[str]:
    """The one that wrote most comes first."""
    written: Counter[str] = Counter()
    for charge in charges:
        if charge.model:
            written[charge.model] += charge.tokens.output or 0
    return [model for model, _ in written.most_common()]


def _times(steps: Sequence[Step]) -> Row:
    times = [step.time for step in steps] + [step.outcome.time for step in steps if step.outcome]
    known = [time for time in times if time is not None]
    return {"started_at": min(known, default=None), "ended_at": max(known, default=None)}


def _top_hypothesis(run: Run, diagnosis: Diagnosis) -> TopHypothesis | None:
    if not diagnosis.hypotheses:
        return None
    best = diagnosis.hypotheses[0]
    trouble = TopHypothesis(best.kind, best.title, best.evidence[0].step)
    for step in (run.steps[citation.step - 1] for citation in best.evidence):
        if failure := step.facts.failure:
            message, in_check = step.quotes.get("failure"), step.facts.check is not None
            return replace(trouble, cause=failure.failure_class, message=message, in_check=in_check)
    return trouble


def _turns(run: Run) -> Iterator[Row]:
    """A turn's model is the one that wrote most for its main agent, or else the last turn's."""
    spent, charges = spend_by_turn(run), defaultdict(list)
    turn_of = {step.number: turn.number for turn in run.turns for step in turn.own}
    for charge in requests(run):
        charges[turn_of.get(charge.step)].append(charge)
    models = _models(billed_charges(run))
    for turn in run.turns:
        models = _models(charges[turn.number]) or models
        totals = spent[turn.number].totals
        yield {
            **_times(turn.steps),
            **asdict(added([totals])),
            "turn": turn.number,
            "model": models[0] if models else None,
            "steps": len(turn.steps),
            "tool_calls": sum(step.kind is Kind.CALL for step in turn.steps),
            "tool_errors": sum(step.status in FAILED for step in turn.steps),
        }
