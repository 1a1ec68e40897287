"""Steps that are judged in memory and never stored. Text is redacted only when it is asked for."""

from collections.abc import Iterable, Iterator
from itertools import chain
from time import monotonic

from ..errors import InputError
from ..model import (
    FACTS_VERSION,
    About,
    Event,
    Gap,
    Header,
    Item,
    Json,
    Keep,
    Omitted,
    Outcome,
    Run,
    Step,
)
from ..observe.observer import Observer
from ..redact import Redactor, clean
from .joining import Joined, Joiner
from .pipeline import Describe, cleaned, learn, observation
from .retain import retain

EARLIER_TURNS = Gap("earlier_turns", "The earlier turns were not read.", "")


class UnstoredRun:
    """`run` has the facts and no text, so making it needs no redactor, which is slow to load."""

    def __init__(self, items: Iterable[Item], describe: Describe, is_whole: bool = True) -> None:
        self._items = list(items)
        folders = [item.folder for item in self._items if isinstance(item, About) and item.folder]
        joiner, observer = Joiner(), Observer(clean(folders[-1]) if folders else None)
        events = (cleaned(item) for item in self._items if isinstance(item, Event))
        self._joined = [step for event in events for step in joiner.add(event)] + joiner.close()
        self._seen = [observation(step.event, observer, describe) for step in self._joined]
        steps = tuple(map(self._without_text, self._joined))
        gaps = () if is_whole else (EARLIER_TURNS,)
        self.run = Run("", "", Header("", Keep.METADATA, FACTS_VERSION, gaps=gaps), steps)

    def teach(self, redactor: Redactor, session: Iterable[Item], seconds: float) -> bool:
        """Whether the redactor learned all of the session in time. If not, quote nothing."""
        deadline = monotonic() + seconds
        try:
            for item in _one_by_one(chain(session, self._items)):
                if monotonic() > deadline:
                    return False
                learn(item, redactor)
        except (InputError, OSError):
            return False
        return not (redactor.failures or redactor.is_full)

    def with_text(self, step: Step, redactor: Redactor) -> Step:
        index = step.number - 1
        return retain(self._joined[index], self._seen[index], Keep.EVIDENCE, redactor)

    def raw_output(self, step: Step) -> str:
        result = self._joined[step.number - 1].event.result
        return result.text if result else ""

    def _without_text(self, joined: Joined) -> Step:
        event, result = joined.event, joined.event.result
        return Step(
            number=joined.number,
            kind=event.kind,
            place=event.place,
            facts=self._seen[joined.number - 1].facts,
            agent=joined.agent,
            parent=joined.parent,
            stop=event.stop,
            outcome=Outcome(result.status, result.place, result.exit_code) if result else None,
            mid_turn=event.mid_turn,
        )


def _one_by_one(values: Iterable[Item | Json]) -> Iterator[Item]:
    """One `Omitted` can hold a whole file, which is too long to go without a look at the clock."""
    for value in values:
        if isinstance(value, Omitted):
            yield from _one_by_one(value.values)
        else:
            yield value if isinstance(value, Item) else Omitted([value])
