"""Work that outlives its call, and whose outcome comes in a later poll or notice."""

from collections import deque

from msgspec.structs import replace

from ...core.model import Event, Kind, Result, Status
from .chat import result_event

CHUNKS_KEPT = 8  # a command's verdict is at the end of its output


class Background:
    """Gives each late outcome to the call that started the work."""

    def __init__(self) -> None:
        self._running: dict[str, tuple[str | None, deque[str]]] = {}
        self._ended: dict[str | None, tuple[str | None, int | None]] = {}  # call and exit code

    def answer(self, job: str | None, result: Result, call_id: str | None) -> list[Event]:
        """The events for a call's result. `job` is the harness's name for the work it is about."""
        if job and result.status is Status.RUNNING:
            _, output = self._running.setdefault(job, (call_id, deque(maxlen=CHUNKS_KEPT)))
            if self._running[job][0] != call_id:
                output.append(result.text)
        elif job in self._running:
            # The poll itself went well, whatever became of the work.
            poll = Result(result.place, status=Status.OK, time=result.time)
            return [result_event(poll, call_id), self.notice(job, result)]
        elif job in self._ended:
            starter, code = self._ended[job]
            if starter != call_id and code and code == result.exit_code:  # a repeat of the failure
                result = replace(result, status=Status.OK, exit_code=None)
        return [result_event(result, call_id)]

    def forget(self, job: str | None) -> None:
        """For a harness that gives new work the name of earlier work."""
        self._running.pop(job or "", None)
        self._ended.pop(job, None)

    def notice(self, job: str | None, result: Result) -> Event:
        """The event for an outcome that came unasked. It is only a note if no call awaits it."""
        if job is None or job not in self._running:
            return Event(Kind.NOTE, result.place, result.text, time=result.time)
        call_id, output = self._running.pop(job)
        self._ended[job] = call_id, result.exit_code
        # Some harnesses repeat the output so far in every poll.
        earlier = [chunk for chunk in dict.fromkeys(output) if not result.text.startswith(chunk)]
        return result_event(replace(result, text="\n".join([*earlier, result.text])), call_id)
