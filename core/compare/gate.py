"""The gate behind `check`. A criterion that the record cannot decide does not pass."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import partial

from msgspec import Struct

from .. import words
from ..model import (
    LOST_STEPS,
    Action,
    Diagnosis,
    Gap,
    Kind,
    Role,
    Run,
    Step,
    Verdict,
    sum_known,
)
from ..normalize import without_paths
from ..usage.prices import missing_counts, missing_prices, missing_usage
from .calls import Call, calls_of_both, have_text

FAIL_ON = frozenset({Verdict.FAILED, Verdict.STALLED, Verdict.UNFINISHED})

# Gaps that mean that part of the run is missing, so that any count of the run is too low.
_INCOMPLETE = LOST_STEPS | {"tool_spans", "excerpt"}


class Gate(Struct, frozen=True):
    fail_on: frozenset[Verdict] = FAIL_ON
    max_cost: float | None = None  # US dollars
    max_tokens: int | None = None  # input and output together
    max_seconds: float | None = None
    max_steps: int | None = None
    require_check: bool = False
    no_risks: bool = False
    like: Run | None = None
    judge_known: bool = False  # a lower bound that is within its budget passes


class Grade(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNKNOWN = "unknown"


class Criterion(Struct, frozen=True):
    name: str
    result: Grade
    detail: str
    missing: tuple[Gap, ...] = ()  # what a budget's figure leaves out


class Scorecard(Struct, frozen=True):
    run_id: str
    passed: bool
    verdict: Verdict
    criteria: tuple[Criterion, ...]


def check(run: Run, diagnosis: Diagnosis, gate: Gate) -> Scorecard:
    criteria = [_verdict(diagnosis, gate), *_budgets(run, diagnosis, gate)]
    if gate.require_check:
        criteria.append(Criterion("check", *_checked(run)))
    if gate.no_risks:
        criteria.append(Criterion("risks", *_risks(run, diagnosis)))
    if gate.like:
        criteria.append(Criterion("plan", *_same_plan(run, gate.like)))
    passed = all(criterion.result is Grade.PASS for criterion in criteria)
    return Scorecard(run.id, passed, diagnosis.verdict, tuple(criteria))


def _verdict(diagnosis: Diagnosis, gate: Gate) -> Criterion:
    grade = Grade.FAIL if diagnosis.verdict in gate.fail_on else Grade.PASS
    detail = words.verdict(diagnosis.verdict)
    if diagnosis.verdict is not Verdict.NO_FINDINGS:
        detail += f": {words.one_line(diagnosis.summary)}"
    return Criterion("verdict", grade, detail)


def _risks(run: Run, diagnosis: Diagnosis) -> tuple[Grade, str]:
    """What a model reported never fails a run."""
    if found := [risk for risk in diagnosis.risks if risk.by == "rules"]:
        return Grade.FAIL, "; ".join(f"{risk.title} (step {risk.step})" for risk in found)
    if _missing_steps(run):
        return Grade.UNKNOWN, "no rule finds one, but part of the run is missing"
    return Grade.PASS, "no rule finds one"


def _missing_steps(run: Run) -> tuple[Gap, ...]:
    return tuple(gap for gap in run.header.gaps if gap.kind in _INCOMPLETE)


def _budgets(run: Run, diagnosis: Diagnosis, gate: Gate) -> Iterator[Criterion]:
    totals, usage, steps = diagnosis.totals, tuple(missing_usage(run)), _missing_steps(run)
    excerpt = tuple(gap for gap in diagnosis.gaps if gap.kind == "excerpt")
    usage, steps = usage + excerpt, steps or excerpt  # a budget is for the whole run
    budget = partial(_budget, judge_known=gate.judge_known)
    if gate.max_cost is not None:
        missing, note = (*missing_prices(run), *usage), " estimated" * totals.cost_estimated
        yield budget("cost", totals.cost_usd, gate.max_cost, missing, words.money, note)
    if gate.max_tokens is not None:
        tokens = sum_known((totals.input_tokens, totals.output_tokens))
        missing = (*missing_counts(run), *usage)
        yield budget("tokens", tokens, gate.max_tokens, missing)
    if gate.max_seconds is not None:
        yield budget("time", totals.seconds, gate.max_seconds, steps, words.duration)
    if gate.max_steps is not None:
        yield budget("steps", totals.steps, gate.max_steps, steps)


def _budget(
    name: str,
    used: float | None,
    limit: float,
    missing: tuple[Gap, ...],
    spelled: Callable[[float], str] = "{:,}".format,
    note: str = "",
    *,
    judge_known: bool,
) -> Criterion:
    budget = f"the budget of {spelled(limit)}"
    if used is None:
        detail = f"not in the record, so it may be over {budget}"
        return Criterion(name, Grade.UNKNOWN, detail, missing)
    amount = ("at least " if missing else "") + spelled(used) + note
    if used > limit:
        return Criterion(name, Grade.FAIL, f"{amount}, over {budget}", missing)
    if missing and not judge_known:
        detail = f"{amount}; the rest may be over {budget}. --judge-known leaves the rest out"
        return Criterion(name, Grade.UNKNOWN, detail, missing)
    return Criterion(name, Grade.PASS, f"{amount}, within {budget}", missing)


def _is_edit(step: Step) -> bool:
    facts = step.facts
    if facts.shell:  # a log or a cache is no edit
        return any(change.role is not Role.SCRATCH for change in facts.changes)
    return bool(step.changed) or (facts.action is Action.EDIT and step.succeeded)


def _started(step: Step) -> int:
    """A check that ran in the background saw the files as they were when it began."""
    return step.parent if step.kind is Kind.RESULT and step.parent else step.number


def _checked(run: Run) -> tuple[Grade, str]:
    edit = max((step.number for step in run.steps if _is_edit(step)), default=0)
    latest = {
        step.facts.check.number: (step.number, step.facts.check)
        for step in run.steps
        if step.facts.check and _started(step) >= edit
    }
    since = f"after the last edit (step {edit})" if edit else "and no edit is recorded"
    if not (latest or edit) and _missing_steps(run):
        return Grade.UNKNOWN, "no edit and no check is recorded, but part of the run is missing"
    if not latest:
        return Grade.FAIL if edit else Grade.PASS, f"no check result is recorded {since}"
    number, result = max(latest.values(), key=lambda last: (not last[1].ok, last[0]))
    return (
        Grade.PASS if result.ok else Grade.FAIL,
        f"{words.check(result)} at step {number}, {since}",
    )


def _planned(call: Call) -> str:
    """What `--like` compares of a call: its action, and for a generic one its program or tool."""
    program = without_paths(call.target.partition(" ")[0]) if call.action is Action.RUN else ""
    return f"{call.action} {call.tool or program}".rstrip()


def _same_plan(run: Run, good: Run) -> tuple[Grade, str]:
    ours, theirs = calls_of_both(run, good)
    for call, expected in zip(ours, theirs, strict=False):
        if _planned(call) != _planned(expected):
            here, there = (f'"{_planned(c)}" at step {c.step.number}' for c in (call, expected))
            return Grade.FAIL, f"{here}, where run {good.id} has {there}"
    calls = words.plural(len(theirs), "call")
    if len(ours) != len(theirs):
        return Grade.FAIL, f"{words.plural(len(ours), 'call')}, where run {good.id} has {calls}"
    basis = "" if have_text(run, good) else ", by kind alone since no text was kept"
    return Grade.PASS, f"the same {calls} as run {good.id}{basis}"
