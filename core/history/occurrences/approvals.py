"""Commands that waited for the person's approval, and those that were refused."""

import re
from collections.abc import Iterator, Sequence

from ...diagnose.index import after
from ...model import Feedback, Status, Step
from ...observe.commands import effect_of_command
from ...shell import Command
from ...shell.programs import IDLE
from ..occurrence import Occurrence, OccurrenceKind
from .commands import acts, is_quotable, whole
from .reading import Reading

# Nobody has said no. Any other denial is a refusal.
_HELD_UP = re.compile(
    r"(?i)requires? approval|approval.(?:request|required)|pending.approval|granted it yet"
)
_EXACT = re.compile(r"[\w .:/=@%+,-]+")  # it means the same in a shell and in a rule
_DECLINES = {Feedback.FORBIDS, Feedback.CONTRADICTS}


def approvals(reading: Reading) -> Iterator[Occurrence]:
    waiting: dict[str, Step] = {}  # by command
    for step in reading.run.steps:
        is_denied = step.status is Status.DENIED
        if not (is_denied or waiting or step.facts.asks_approval):
            continue
        commands = _needing_approval(reading.commands(step))
        if is_denied and not _HELD_UP.search(step.quote or ""):
            yield from (_refusal(whole(command), step) for command in commands)
            continue
        if len(commands) != 1 or not _is_exact(commands[0]):
            continue
        text = whole(commands[0])
        if is_denied:
            waiting.setdefault(text, step)
        elif _ran(step) and (text in waiting or step.facts.asks_approval):
            held = waiting.pop(text, step)
            found = Occurrence(OccurrenceKind.APPROVAL, text, held.number, text)
            yield reading.costing(found, held.number, held.number)
    prompts = [prompt for turn in reading.run.turns for prompt in turn.prompts]
    for text, held in waiting.items():  # the person can also say no in words
        if (answer := after(prompts, held)) and _DECLINES.intersection(answer.facts.feedback):
            yield _refusal(text, held)


def _refusal(command: str, step: Step) -> Occurrence:
    return Occurrence(OccurrenceKind.REFUSAL, command, step.number, command)


def _needing_approval(commands: Sequence[Command]) -> list[Command]:
    """A harness lets `cat` pass, but not every look: `docker ps` waits too."""
    looks = [each for each in commands if each.program not in IDLE]
    return [each for each in looks if acts(each) or each.subcommand] or looks


def _is_exact(command: Command) -> bool:
    """Whether a rule can name it. One for `x > file` would leave the file out."""
    text = whole(command)
    return bool(
        _EXACT.fullmatch(text) and is_quotable(text) and not effect_of_command(command).edits
    )


def _ran(step: Step) -> bool:
    return step.status not in (Status.CANCELLED, Status.MISSING)
