"""The wording that the first screen, the Markdown report and the page have in common."""

from collections.abc import Sequence

from .. import words
from ..model import IDLE, Citation, Diagnosis, Hypothesis, Incident, Keep, Kind, Run, Step, Verdict
from ..review.prompt import first_unread

NOT_PROOF = "That does not show that the work is correct."
RULES_MISS = "Rules miss about half of the turns that go wrong."

_KEPT = {
    Keep.METADATA: "no text",
    Keep.EVIDENCE: "only commands, paths and short quotes",
    Keep.EXCERPTS: "commands, paths, short quotes and the start and end of each message",
    Keep.FULL: "all text",
}


def headline(run: Run, diagnosis: Diagnosis) -> str:
    """The verdict and, for a session, its incidents: `ended well, 2 of 14 turns went wrong`."""
    verdict, turns = words.verdict(diagnosis.verdict), len(run.turns)
    if part := run.selected:
        went_wrong = "something went wrong" if diagnosis.incidents else verdict
        named = words.turns(part.first, part.last)
        return f"{named} of {part.of}: {verdict if diagnosis.hypotheses else went_wrong}"
    if not leads_with_incidents(run, diagnosis):
        return verdict
    count = f"{len(diagnosis.incidents):,} of {turns:,} turns went wrong"
    if diagnosis.verdict is not Verdict.NO_FINDINGS:
        return f"{verdict}, {count}"
    ended_badly = any(incident.turn == turns for incident in diagnosis.incidents)
    return f"{count}, including the last" if ended_badly else f"ended well, {count}"


def summary(run: Run, diagnosis: Diagnosis) -> str:
    """The diagnosis's summary, which beside incidents must say that it is about the end."""
    ended_well = diagnosis.verdict is Verdict.NO_FINDINGS and not run.selected
    if ended_well and leads_with_incidents(run, diagnosis):
        return "Nothing recorded shows that a failure remains at the end."
    return diagnosis.summary


def coverage(run: Run) -> str:
    """Who has looked for incidents, and how far."""
    if not run.reviews:
        return RULES_MISS
    models = ", ".join(dict.fromkeys(review.model for review in run.reviews))
    first = first_unread(1, run.reviews)
    for turn in run.turns:
        if any(step.number >= first and step.kind not in (*IDLE, Kind.END) for step in turn.steps):
            return (
                f"Reviewed in part by {models}: turn {turn.number} is the first with more to read."
            )
    return f"Reviewed by {models}. Only the quotes were checked."


def origin(incident: Incident) -> str:
    """What a model proposed is always marked so."""
    return {"rules": "", "model": "by a model", "both": "by rules and a model"}[incident.by]


def incident_title(incident: Incident) -> str:
    return f"{incident.title} ({origin(incident)})" if origin(incident) else incident.title


def leads_with_incidents(run: Run, diagnosis: Diagnosis) -> bool:
    return bool(diagnosis.incidents and (run.turns[1:] or run.selected))


def totals(diagnosis: Diagnosis) -> dict[str, str]:
    used = diagnosis.totals
    calls = words.plural(used.tool_calls, "tool call")
    errors = f" ({used.tool_errors:,} marked as failed)" if used.tool_errors else ""
    return {
        "Size": f"{words.plural(used.steps, 'step')}, {calls}{errors}",
        "Time": words.duration(used.seconds),
        "Tokens": words.tokens(used),
        "Cost": words.cost(used, "unknown"),
    }


def confidence_label(hypothesis: Hypothesis) -> str:
    """`high confidence, confirmed by experiment`."""
    tested = f", {hypothesis.tested} by experiment" if hypothesis.tested else ""
    return f"{hypothesis.confidence} confidence{tested}"


def is_said(step: Step, citation: Citation) -> bool:
    """Whether a step is cited for its words, not for its command or its result."""
    if step.kind is not Kind.CALL or not citation.quote:
        return step.kind is not Kind.CALL
    if citation.quote == step.quotes.get("feedback"):
        return True
    quote, kept = _flat(citation.quote), (step.line or "", *step.paths, *step.quotes.values())
    if any(quote in _flat(text) for text in kept):
        return False
    return step.body is None or quote in _flat(step.excerpt or "")


def _flat(text: str) -> str:
    return " ".join(text.split())


def distinct_citations(
    run: Run, citations: Sequence[Citation], limit: int
) -> tuple[list[Citation], list[Citation]]:
    """The first citations that each say something new, and the rest in the order of their steps."""
    shown: dict[tuple[str, str | None], Citation] = {}
    rest = []
    for citation in citations:
        step = run.step(citation.step)
        said = (words.joined(words.summary(step), words.outcome(step)), citation.quote)
        if said in shown or len(shown) == limit:
            rest.append(citation)
        else:
            shown[said] = citation
    return list(shown.values()), sorted(rest, key=lambda citation: citation.step)


def about(run: Run) -> list[str]:
    prompts = any(step.excerpt for step in run.steps if step.kind is Kind.PROMPT)
    left_out = bool(run.header.keep is Keep.EXCERPTS or run.selected) and not prompts
    said = "The person's words"
    if run.header.keep is Keep.EXCERPTS:
        said += ", and the agent's that are not cited,"
    return [
        f"{words.redactions(run.header.redactions)}. "
        "Redaction can miss a secret, so read this before you pass it on.",
        f"The stored run keeps {_KEPT[run.header.keep]} (`--keep {run.header.keep}`).",
        *([f"{said} are left out. `export --with-prompts` includes them."] if left_out else []),
        "A citation gives the line of the original trace and a JSON Pointer into its record.",
        f"Digest of the redacted steps: {run.digest}",
    ]
