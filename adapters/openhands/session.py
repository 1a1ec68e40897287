"""What both versions of OpenHands share: one terminal, the ways a turn ends, and the totals."""

import re
from collections.abc import Iterator

from ...core.model import Event, Item, Json, Kind, Place, Result, Status, Tokens, Usage
from ..shared.background import Background
from ..shared.values import as_float, as_int, as_list, as_str, as_text, dig

LIMIT = re.compile(r"maximum (?:iteration|budget)|MaxIterations|[Ss]tuck")
NUDGE = "Please continue working on the task"  # what evaluations answer in a person's place
COUNTS = ("prompt_tokens", "completion_tokens", "cache_read_tokens", "cache_write_tokens")
ENDINGS = (Kind.END, Kind.ERROR, Kind.LIMIT, Kind.INTERRUPT)
STILL_RUNNING, INTERRUPTED = -1, 130


class Session:
    def __init__(self) -> None:
        self.totals: list[Usage] = []
        self._ending: Kind | None = Kind.END  # None in the middle of a turn
        self._background = Background()
        self._job: str | None = None  # the call whose command still holds the terminal
        self._polls: set[str | None] = set()

    def note(self, item: Item) -> None:
        if not isinstance(item, Event) or item.kind is Kind.NOTE:
            return
        self._ending = item.kind if item.kind in ENDINGS else None
        asked = item.arguments or {}
        if asked.get("command") == "" or asked.get("is_input") in (True, "true"):
            self._polls.add(item.call_id)

    def end(self, kind: Kind, place: Place, time: float | None) -> Iterator[Event]:
        """The state changes also before the first turn and after the last."""
        if self._ending is None:
            yield Event(kind, place, time=time)

    def fail(self, reason: str, place: Place, time: float | None) -> Iterator[Event]:
        if self._ending not in (Kind.ERROR, Kind.LIMIT):
            yield Event(
                Kind.LIMIT if LIMIT.search(reason) else Kind.ERROR, place, reason, time=time
            )

    def command_ended(self, result: Result, metadata: Json, call_id: str | None) -> list[Event]:
        """A command that falls silent is left running, and later calls poll it or type to it."""
        said, polled = as_text(dig(metadata, "suffix")), call_id in self._polls
        if result.exit_code == STILL_RUNNING:
            result.exit_code = None
            if "NOT executed" in said or result.status is Status.ERROR:
                result.status, result.text = Status.ERROR, (said or result.text).strip()
            else:
                result.status = Status.TIMEOUT if "timed out after" in said else Status.RUNNING
        elif result.exit_code:
            stopped = polled and result.exit_code == INTERRUPTED
            result.status = Status.CANCELLED if stopped else Status.ERROR
        if result.status is Status.RUNNING and not polled:
            self._job = call_id
        job = self._job if polled or result.status is Status.RUNNING else None
        return self._background.answer(job, result, call_id)


def user_message(text: str, place: Place, time: float | None) -> Event:
    return Event(Kind.NOTE if text.startswith(NUDGE) else Kind.PROMPT, place, text, time=time)


def total(metrics: Json) -> list[Usage]:
    """The sum that OpenHands keeps for a model. Its cost is 0 where it has no price."""
    used = dig(metrics, "accumulated_token_usage")
    tokens = Tokens(*(as_int(dig(used, name)) for name in COUNTS))
    if not (tokens.input or tokens.output):
        return []
    first = next(iter(as_list(dig(metrics, "token_usages"))), used)
    cost = as_float(dig(metrics, "accumulated_cost")) or None
    return [Usage(tokens, as_str(dig(first, "model")), cost, total=True)]
