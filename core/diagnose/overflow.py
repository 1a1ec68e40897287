"""The results that filled the context window, for the rules on how a run ended."""

from itertools import takewhile

from ..model import Confidence, Kind, Step, Verdict
from ..usage.context import CHARACTERS_PER_TOKEN
from ..words import compact, plural
from .index import Index
from .leads import Lead, cite, cite_all
from .naming import named

LARGE = 20_000  # characters in one result
FLOOD = 100_000  # characters in the results just before a silence


def overflow(index: Index, error: Step | None) -> Lead | None:
    """With the provider's `error` this is a fact. Without, it is a guess."""
    calls = index.last.calls
    recent = calls if error else list(takewhile(_is_large, reversed(calls)))[::-1]
    biggest = max((step.facts.result_size for step in recent), default=0)
    large = [step for step in recent if _is_large(step) and 2 * step.facts.result_size > biggest]
    size = sum(step.facts.result_size for step in large)
    squeezed = any(step.kind is Kind.COMPACTION for step in index.last.steps)
    if not large or not (error or size >= FLOOD or (squeezed and size >= FLOOD / 2)):
        return None
    first = large[0]
    tokens = compact(size // CHARACTERS_PER_TOKEN)
    load = f"about {tokens} tokens came back in {plural(len(large), 'result')}"
    return Lead(
        kind="context_overflow",
        title="Large results filled the context window",
        statement=f"The provider refused the request as too long, after {load}."
        if error
        else f"The record stops right after {load}, which may have filled the context window.",
        evidence=[cite(first), *cite_all(error, fact="failure"), *cite_all(*large[1:])],
        verdict=Verdict.FAILED if error else Verdict.UNFINISHED,
        confidence=Confidence.HIGH if error else Confidence.MEDIUM,
        check=f"Compare the model's context window with what was read from step {first.number} on.",
        fix=f"Start again, and replace {named(first)} with a search, or take a part at a time.",
    )


def _is_large(step: Step) -> bool:
    return step.facts.result_size >= LARGE
