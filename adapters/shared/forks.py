"""A fork that begins with a copy of its parent's records, usage included."""

from ...core.model import Gap

LEFT_OUT = Gap(
    "forked",
    "This session began with a copy of its parent's steps. They and their usage are left out.",
    "Import the session by itself to see them too.",
)
INCLUDED = Gap(
    "forked",
    "This session begins with a copy of its parent's steps, which the parent's run also counts.",
    "Let `rundebug scan` find it: that counts each step once.",
)


def is_copy(time: float | None, forked_at: float | None) -> bool:
    """A copy keeps its time, so it is older than the session that holds it."""
    return time is not None and forked_at is not None and time < forked_at


def fork_gap(own_turns: bool) -> Gap:
    return LEFT_OUT if own_turns else INCLUDED
