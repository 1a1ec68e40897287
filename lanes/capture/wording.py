"""What capture says for itself, where Hermes says nothing."""

from ...core.model import Gap

DROPPED_REPLY = "Hermes repeated its request and kept no reply, as it does after broken arguments."
INVALID_CALL = "Hermes ended the turn at an invalid tool call: "
CHILD_STOPPED = "The subagent stopped inside its turn. Hermes reported: "

_READ_LIVE = "Turn on lanes.live_read and import the session with --session."
JOINED_LATE = Gap(
    "joined_late",
    "Capture began after this session had. Earlier steps lack errors, usage and durations.",
    _READ_LIVE,
)
UNREPORTED = Gap(
    "unreported_request", "A turn ended, and no hook told how its last request went.", _READ_LIVE
)
OPEN_TURN = Gap(
    "capture_open",
    "The capture stops inside a turn. Hermes is still at work, or was killed, "
    "and then its last moments may be missing.",
    "Explain the run again later, or look at the end of Hermes's logs/agent.log.",
)


def dropped(count: int) -> Gap:
    said = f"Capture dropped {count:,} of Hermes's events, so as not to hold it up."
    return Gap("dropped_events", said, _READ_LIVE)
