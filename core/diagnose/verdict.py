"""What a diagnosis concludes of a run, or of a part of it: the verdict, the summary, the gaps."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ..errors import HOW_TO_REPAIR
from ..model import (
    FACTS_VERSION,
    Claim,
    Diagnosis,
    Feedback,
    Finding,
    Gap,
    Incident,
    Kind,
    Risk,
    Run,
    Scope,
    Status,
    Totals,
    Verdict,
    totals_of,
)
from ..usage.breakdown import billed_requests
from ..usage.context import from_sizes
from ..usage.prices import missing_prices
from ..usage.timing import elapsed
from ..words import numbered, steps
from .wording import check_of, outcome_of

UNREAD_SHARE = 0.2  # of the person's messages; fewer are likely text that they pasted
UNKNOWN_ENDING = Gap(
    "cause",
    "The run may have been killed, have lost its model, or still be going.",
    "See the harness's log.",
)
OLDER_FACTS = Gap(
    "older_facts",
    "An older version observed this run, so newer rules may lack the facts that they need.",
    "Import the trace again.",
)
ALTERED = Gap(
    "altered", "The stored run no longer matches its digest, so it may be wrong.", HOW_TO_REPAIR
)


def concluded(
    run: Run,
    totals: Totals,
    findings: Sequence[Finding],
    standing: Sequence[Incident],
    incidents: Sequence[Incident],
    failing_check: int | None,
    risks: Sequence[Risk],
    claims: Sequence[Claim],
) -> Diagnosis:
    """The best of what is `standing` at the end sets the verdict."""
    verdict = standing[0].verdict if standing else Verdict.NO_FINDINGS
    summary = standing[0].statement if standing else _summary(run, incidents, failing_check, risks)
    given = {gap.kind for gap in run.header.gaps}
    gaps = [*run.header.gaps, *(gap for gap in _unknown(run, totals) if gap.kind not in given)]
    gaps.sort(key=lambda gap: gap.kind != "language")  # a screen shows only the first few
    if verdict is Verdict.UNFINISHED and run.turns[-1].last.kind is not Kind.INTERRUPT:
        gaps.insert(0, UNKNOWN_ENDING)
    return Diagnosis(
        run_id=run.id,
        source=None,
        format=run.header.format,
        verdict=verdict,
        summary=summary,
        totals=totals,
        findings=tuple(findings),
        hypotheses=tuple(standing),
        gaps=tuple(gaps),
        incidents=tuple(incidents),
        failing_check=failing_check,
        risks=tuple(risks),
        claims=tuple(claims),
    )


def within(scope: Scope, run: Run, whole: Diagnosis) -> Diagnosis:
    """What starts in the scope. The verdict stays only if it was caused there, as a bill is not."""
    own, part = steps_in(scope, run), part_of(scope, run)
    caused = whole.hypotheses and whole.hypotheses[0].step in own
    standing = whole.hypotheses if caused and whole.verdict is not Verdict.EXPENSIVE else ()
    return concluded(
        part,
        replace(totals_of(part), seconds=elapsed(part.steps)),
        findings=[each for each in whole.findings if each.evidence[0].step in own],
        standing=[each for each in standing if each.step in own],
        incidents=[each for each in whole.incidents if each.step in own],
        failing_check=whole.failing_check if whole.failing_check in own else None,
        risks=[each for each in whole.risks if each.step in own],
        claims=[each for each in whole.claims if each.step in own],
    )


def steps_in(scope: Scope, run: Run) -> set[int]:
    if scope.unit == "step":
        return {step.number for step in run.steps if scope.first <= step.number <= scope.last}
    turns = (turn for turn in run.turns if scope.first <= turn.number <= scope.last)
    return {step.number for turn in turns for step in turn.steps}


def size_of(scope: Scope, run: Run) -> int:
    """How many turns or steps the whole run has, even if some were cut out."""
    if not run.turn_of:
        return len(run.turns if scope.unit == "turn" else run.steps)
    return max(run.turn_of.values() if scope.unit == "turn" else run.turn_of)


def part_of(scope: Scope, run: Run) -> Run:
    """The steps in the scope under their own numbers, with what they cost.

    Where only totals are recorded, they get their share by the sizes of their text.
    """
    own, charges = steps_in(scope, run), run.header.charges
    if len(own) < len(run.steps):
        is_shared_out = from_sizes(run)
        charges = tuple(
            replace(charge, estimated=charge.estimated or is_shared_out)
            for charge in billed_requests(run)
            if min(charge.step, len(run.steps)) in own
        )
    said = f"This export holds the text of only {scope} of {size_of(scope, run)}"
    said += ", and of the steps that are cited." if scope.unit == "turn" else "."
    gaps = (Gap("excerpt", said, "Export the whole run."), *run.header.gaps)
    return replace(
        run,
        header=replace(run.header, scope=scope, charges=charges, gaps=gaps),
        steps=tuple(step for step in run.steps if step.number in own),
        turn_of={step.number: turn.number for turn in run.turns for step in turn.steps},
    )


def _summary(
    run: Run, incidents: Sequence[Incident], failing_check: int | None, risks: Sequence[Risk]
) -> str:
    """Where nothing stands at the end. It is quiet only if nothing else speaks of a failure."""
    said = []
    if failing_check:
        step = run.step(failing_check)
        said.append(f"The last {check_of(step)} (step {step.number}) {outcome_of(step)}.")
    if len(incidents) == 1:
        said.append(f"Turn {incidents[0].turn}: {incidents[0].marked_title.lower()}.")
    elif incidents:
        turns = numbered("turn", (each.turn for each in incidents), 6)
        by_model = any(each.by == "model" for each in incidents)
        said.append(
            f"Something went wrong in {turns}{', with what a model found' if by_model else ''}."
        )
    elif risks and risks[0].step != failing_check:
        said.append(f"{risks[0].title}{' (by a model)' if risks[0].by == 'model' else ''}.")
    elif failing_check and not risks:
        said.append("No rule holds that against the work.")
    where = f" in {run.header.scope}" if run.header.scope else ""
    return " ".join(said) or f"Nothing recorded points to a failure{where}."


def _unknown(run: Run, totals: Totals) -> Iterator[Gap]:
    if run.altered:
        yield ALTERED
    prompts = [step for turn in run.turns for step in turn.prompts]
    unread = [step.number for step in prompts if Feedback.UNREAD_LANGUAGE in step.facts.feedback]
    if unread and len(unread) >= UNREAD_SHARE * len(prompts):
        said = (
            f"rundebug cannot read the language of {steps(unread, 3)}, "
            "so it misses complaints and claims in it."
        )
        yield Gap("language", said, "Have a model read the session with `rundebug review`.")
    if run.header.facts_version < FACTS_VERSION:
        yield OLDER_FACTS
    if silent := [step.number for step in run.steps if step.status is Status.MISSING]:
        said = f"No result was recorded for {steps(silent, 3)}."
        yield Gap("missing_results", said, "Check by hand whether it took effect.")
    if cuts := [step.number for step in run.steps if step.kind is Kind.COMPACTION]:
        said = (
            f"History was summarised at {steps(cuts, 3)}, and what the model lost there is unknown."
        )
        yield Gap(
            "compacted", said, "Read the summary: import with --keep full and open that step."
        )
    if totals.cost_usd is None and totals.input_tokens is None:
        yield Gap("cost", "No cost or usage was recorded.", "See the provider's bill.")
    else:
        yield from missing_prices(run)
