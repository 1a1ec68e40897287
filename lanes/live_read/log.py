"""What Hermes's agent.log knows of a session and its database does not: each model request."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec import Struct

from ...adapters.shared.values import as_time
from ...core.model import Event, Kind, Place, Tokens, Usage

LINE = re.compile(
    r"(?P<clock>\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}) \w+ \[(?P<session>[^\]\s]+)\] "
    r"agent\.(?:conversation_loop|turn_context): "
    r"(?:\[subagent-\d+\] )?(?P<said>.*)"
)
ANSWERED = re.compile(
    r"API call #\d+: model=(?P<model>\S+) provider=\S+ in=(?P<input>\d{1,12}) "
    r"out=(?P<output>\d{1,12}) total=\d+ latency=(?P<seconds>\d+\.\d+)s"
    r"(?: cache=(?P<cached>\d{1,12})/)?"
)
FAILED = ("API call failed (attempt", "Invalid API response (retry")
GAVE_UP = (
    *("API call failed after", "Non-retryable client error", "Invalid API response after"),
    *("Context length exceeded", "Context compression failed", "Context overflow"),
    *("413 ", "Output-cap error", "Turn ended: reason=all_retries_exhausted"),
)
NEW_TURN = "conversation turn: "
REVIEW = " thread=bg-review"  # the host's own review of a finished turn logs under the same id
ZONES = range(-12 * 3600, 14 * 3600 + 1, 900)


class Line(Struct, frozen=True):
    place: Place
    clock: float  # the writer's local time, read as if it were UTC
    said: str


def read_lines(folder: Path, sessions: Collection[str]) -> dict[str, list[Line]]:
    """The agent loop's lines for each of these sessions, oldest first, rotated files included."""
    rotated = [path for path in folder.glob("agent.log.*") if path.suffix[1:].isdecimal()]
    rotated.sort(key=lambda path: -int(path.suffix[1:]))
    lines: dict[str, list[Line]] = defaultdict(list)
    for path in filter(Path.is_file, [*rotated, folder / "agent.log"]):
        with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
            for number, text in enumerate(file, 1):
                found = LINE.match(text)
                if found and found["session"] in sessions and (clock := as_time(found["clock"])):
                    line = Line(Place(number, part=path.name), clock, found["said"].strip())
                    lines[found["session"]].append(line)
    return lines


def requests(lines: list[Line], saved_at: Collection[float]) -> Iterator[Event | Usage]:
    """One session's answered and failed requests. `saved_at` has the times of its messages."""
    zone = _zone(lines, saved_at)
    failure: Event | None = None  # held until it is known whether the host tried again
    for line in lines:
        time, answered = line.clock - zone, ANSWERED.match(line.said)
        if failure and line.said.startswith(GAVE_UP):
            yield Event(Kind.ERROR, failure.place, failure.text, time=time)
            failure = None
        elif failure and (answered or line.said.startswith((*FAILED, NEW_TURN))):
            yield failure
            failure = None
        if answered:
            yield _usage(answered, time)
        elif line.said.startswith(FAILED) and REVIEW not in line.said:
            said = line.said.partition(" summary=")[2] or line.said
            failure = Event(Kind.RETRY, line.place, said, time=time)
    if failure:
        yield failure


def _usage(answered: re.Match[str], time: float) -> Usage:
    cached = int(answered["cached"] or 0)
    tokens = Tokens(int(answered["input"]), int(answered["output"]), cached)
    return Usage(tokens, answered["model"], time=time, seconds=float(answered["seconds"]))


def _zone(lines: list[Line], saved_at: Collection[float]) -> int:
    """The log has no time zone, so take the offset that lines it up with the most messages."""
    near = {round(time) + slack for time in saved_at for slack in range(-5, 6)}
    votes = Counter(zone for line in lines for zone in ZONES if round(line.clock) - zone in near)
    return max(ZONES, key=lambda zone: (votes[zone], -abs(zone)))
