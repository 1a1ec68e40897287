"""What every finder asks of a run: a step's commands and paths, and how a lesson spells them."""

import re
from itertools import accumulate

from msgspec.structs import replace

from ...diagnose.incidents import Spending
from ...model import Diagnosis, Kind, Run, Step
from ...observe.commands import effect_of_command
from ...relative_paths import shortener
from ...shell import Command, Safety, commands_of, safety_of
from ...shell.programs import word_set
from ...usage.prices import Amount
from ..summary import Occurrence

IDLE_SECONDS = 600  # a longer pause between two steps is the person's, and is not counted
LONGEST = 120
# Hidden or cut short, able to leave the code span that it is put in, or a model's text in quotes.
_UNQUOTABLE = re.compile(r"""\[REDACTED|…|[`\n\r]|(?:^|[\s=])(?:"[^"\s]*\s|'[^'\s]*\s)""")
_GROUPS = word_set("run pr mr issue release repo compose pip")  # the word after one says what to do


class Reading:
    def __init__(self, run: Run, diagnosis: Diagnosis) -> None:
        self.run, self.diagnosis = run, diagnosis
        self.relative = shortener(run)
        self._spending = Spending(run)
        self._calls = [0, *accumulate(int(step.kind is Kind.CALL) for step in run.steps)]
        self._clock = [0.0, *accumulate(_pauses(run))]

    def step(self, number: int) -> Step:
        return self.run.steps[number - 1]

    def commands(self, step: Step) -> list[Command]:
        """Those that start a pipeline."""
        if not (step.facts.shell and step.line):
            return []
        found = commands_of(self.relative(step.line))
        return [each for each in found if each.program and not (each.piped or each.captured)]

    def path(self, step: Step) -> str | None:
        """A step's one path, if it is in the project. `git show main` names no path."""
        if any(command.subcommand for command in self.commands(step)):
            return None
        path = self.relative(step.paths[0]).removeprefix("./") if len(step.paths) == 1 else ""
        is_outside = path.startswith(("/", "~", "..", "\\")) or ":" in path
        return None if is_outside or not path else path

    def amount(self, cost_usd: float | None) -> Amount:
        totals = self.diagnosis.totals
        return Amount(cost_usd, totals.cost_estimated, totals.lower_bound)

    def costing(self, occurrence: Occurrence, first: int, last: int) -> Occurrence:
        """The occurrence, having lost the steps from `first` to `last`."""
        end = min(last + 1, len(self.run.steps))
        is_timed = self.step(first).time is not None
        return replace(
            occurrence,
            calls=self._calls[last] - self._calls[first - 1],
            seconds=round(self._clock[end] - self._clock[first], 3) if is_timed else None,
            cost=self.amount(self._spending.between(first, last)),
        )


def _pauses(run: Run) -> list[float]:
    """The time that passed before each step."""
    pauses, latest = [], None
    for step in run.steps:
        pause = 0.0 if latest is None or step.time is None else step.time - latest
        pauses.append(pause if 0 < pause <= IDLE_SECONDS else 0.0)
        latest = step.time if latest is None or pause > 0 else latest
    return pauses


def words_of(command: Command) -> list[str]:
    return [word.raw for word in command.written]


def whole(command: Command) -> str:
    """Without its redirections."""
    return " ".join(words_of(command))


def start(command: Command) -> list[str]:
    """Its words up to its program, such as `bundle exec rspec`."""
    return words_of(command)[: len(command.written) - len(command.words)]


def task(command: Command) -> list[str]:
    """What it tells its program to do, such as `push` or `pr create`."""
    options = command.words[: -len(command.arguments) - 1]
    if not command.subcommand or (options and re.fullmatch(r"-\w", options[-1].text)):
        return []  # in `pytest -k name`, it is the option's value
    names = [word.raw for word in command.operands if re.fullmatch(r"[\w:#-]+", word.raw)]
    return [command.subcommand, *(names[:1] if command.subcommand in _GROUPS else ())]


def head(command: Command) -> str:
    """What it runs and how that is started, such as `bundle exec rspec` or `mise run lint`."""
    return " ".join([*start(command), *task(command)])


def acts(command: Command) -> bool:
    """Whether it runs something, and does not just look or edit."""
    return bool(effect_of_command(command).programs)


def is_advisable(command: Command) -> bool:
    """Whether an agent may be told to run it as a matter of course."""
    return safety_of(whole(command)) >= Safety.UPKEEP


def is_quotable(text: str) -> bool:
    return 0 < len(text) <= LONGEST and not _UNQUOTABLE.search(text)
