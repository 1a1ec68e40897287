"""The wording that the first screen, the Markdown report and the page have in common."""

from collections.abc import Sequence

from .. import words
from ..model import Citation, Diagnosis, Hypothesis, Keep, Run

NOT_PROOF = "That does not show that the work is correct."

_KEPT = {
    Keep.METADATA: "no text",
    Keep.EVIDENCE: "only commands, paths and short quotes",
    Keep.FULL: "all text",
}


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


def distinct_citations(
    run: Run, citations: Sequence[Citation], limit: int
) -> tuple[list[Citation], list[Citation]]:
    """The first citations that each say something new, and the rest in the order of their steps."""
    shown: dict[tuple[str, str | None], Citation] = {}
    rest = []
    for citation in citations:
        step = run.steps[citation.step - 1]
        said = (words.joined(words.summary(step), words.outcome(step)), citation.quote)
        if said in shown or len(shown) == limit:
            rest.append(citation)
        else:
            shown[said] = citation
    return list(shown.values()), sorted(rest, key=lambda citation: citation.step)


def about(run: Run) -> list[str]:
    return [
        f"{words.redactions(run.header.redactions)}. "
        "Redaction can miss a secret, so read this before you pass it on.",
        f"The stored run keeps {_KEPT[run.header.keep]} (`--keep {run.header.keep}`).",
        "A citation gives the line of the original trace and a JSON Pointer into its record.",
        f"Digest of the redacted steps: {run.digest}",
    ]
