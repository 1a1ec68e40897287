"""Commands that waited for the person's approval, and those that were refused."""

import re
from collections.abc import Iterator

from ...model import Status, Step
from ...observe.commands import effect_of_command
from ..occurrence import Occurrence, OccurrenceKind
from .commands import is_advisable, whole
from .reading import Reading

# Nobody has said no. Any other denial is a refusal.
_HELD_UP = re.compile(
    r"(?i)requires? approval|approval.(?:request|required)|pending.approval|granted it yet"
)
_EXACT = re.compile(r"[\w .:/=@%+,-]+")  # it means the same in a shell and in a rule


def approvals(reading: Reading) -> Iterator[Occurrence]:
    waiting: dict[str, Step] = {}  # by command
    for step in reading.run.steps:
        is_denied = step.status is Status.DENIED
        if not (is_denied or waiting or step.facts.asks_approval):
            continue
        commands = reading.commands(step)
        if is_denied and not _HELD_UP.search(step.quote or ""):
            for command in commands:
                yield Occurrence(OccurrenceKind.REFUSAL, whole(command), step.number)
            continue
        acting = [whole(each) for each in commands if effect_of_command(each).programs]
        if len(acting) != 1 or not (_EXACT.fullmatch(text := acting[0]) and is_advisable(text)):
            continue
        if is_denied:
            waiting.setdefault(text, step)
        elif _ran(step) and (text in waiting or step.facts.asks_approval):
            held = waiting.pop(text, step)
            found = Occurrence(OccurrenceKind.APPROVAL, text, held.number, text)
            yield reading.costing(found, held.number, held.number)


def _ran(step: Step) -> bool:
    return step.status not in (Status.CANCELLED, Status.MISSING)
