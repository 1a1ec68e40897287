"""What to call the occurrences that have one signature."""

from collections.abc import Sequence

from ..diagnose.incidents import TITLES
from ..diagnose.wording import failure_reason
from .occurrence import ANY_CHECK, FILE, PROGRAM, OccurrenceKind
from .recurring import Seen, commonest_remedy, commonest_subject

CHECKS = {"test": "tests", "lint": "linter", "build": "build", ANY_CHECK: "checks"}


def title(seen: Sequence[Seen]) -> str:
    found, subject = seen[0].occurrence, commonest_subject(seen)
    if found.kind is OccurrenceKind.INCIDENT:
        return TITLES.get(found.signature, found.signature)
    if found.kind is OccurrenceKind.LATE_FAILURE:
        return f"The {CHECKS[found.signature]} failed after the work was handed over"
    if found.kind is OccurrenceKind.CORRECTION:
        return f"You stopped `{subject}`" if subject else "You corrected edits made on a question"
    shared = commonest_remedy(seen, least=2)
    return failure(seen) + (f", then `{shared[0].text}`" if shared else "")


def failure(seen: Sequence[Seen], command: str = "") -> str:
    """From its command and its class, without a word of its output."""
    obstacle, subject = seen[0].occurrence, commonest_subject(seen)
    if obstacle.is_about(FILE):
        return f"There is no `{subject}`"
    if obstacle.is_about(PROGRAM):
        return f"`{subject}` is not on the path"
    cause, *others = {each.occurrence.cause for each in seen}
    reason = failure_reason(cause) if cause and not others else ""
    return f"`{command or subject}` fails {reason}".strip()
