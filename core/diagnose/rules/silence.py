"""Long waits for a call or for the model."""

from ...model import Action
from ...usage.timing import model_waits
from ...words import duration
from ..index import Index
from ..leads import Found, cite, finding
from ..naming import named, sentence

LONG = 600  # seconds
_MEANT_TO_WAIT = (Action.ASK, Action.DELEGATE, Action.WAIT, Action.PLAN)


def silence(index: Index) -> Found:
    calls = [step for step in index.calls if step.facts.action not in _MEANT_TO_WAIT]
    slowest = max(calls, key=lambda step: step.seconds or 0, default=None)
    if slowest and (seconds := slowest.seconds or 0) >= LONG:
        said = f"{sentence(named(slowest))} took {duration(seconds)}, with any wait for approval."
        yield finding("long_call", said, [cite(slowest)])
    number, wait = max(model_waits(index.run).items(), key=lambda each: each[1], default=(0, 0))
    if wait >= LONG:
        said = f"Nothing was recorded for {duration(wait)} before this step."
        yield finding("long_silence", said, [cite(index.run.steps[number - 1])])
