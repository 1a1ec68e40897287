"""What every finder asks of a run: a step's commands and paths, and how a lesson spells them."""

import re
from collections import defaultdict
from functools import cached_property
from itertools import accumulate

from msgspec.structs import replace

from ...model import Diagnosis, Incident, Kind, Run, Step
from ...normalize import HOME
from ...observe.commands import effect_of_command
from ...relative_paths import shortener
from ...shell import Command, Safety, commands_of, safety_of
from ...shell.programs import join_folder, word_set
from ...usage.breakdown import billed_requests
from ...usage.prices import Amount
from ..summary import Occurrence, OccurrenceKind

IDLE_SECONDS = 600  # a longer pause between two steps is the person's, and is not counted
LONGEST = 120
# Hidden or cut short, able to leave the code span that it is put in, or a model's text in quotes.
_UNQUOTABLE = re.compile(r"""\[REDACTED|…|[`\n\r]|(?:^|[\s=])(?:"[^"\s]*\s|'[^'\s]*\s)""")
_GROUPS = word_set("run pr mr issue release repo compose pip")  # the word after one says what to do


class Reading:
    """A diagnosed run, with what each step cost and which steps an occurrence has claimed."""

    def __init__(self, run: Run, diagnosis: Diagnosis) -> None:
        self.run, self.diagnosis = run, diagnosis
        self.relative = shortener(run)
        self._pauses = [*_pauses(run)[1:], 0.0]  # after each step
        self._costs = [0.0] * (len(run.steps) + 1)  # of the requests that wrote each, by its number
        for charge in billed_requests(run):
            if 0 < charge.step <= len(run.steps):
                self._costs[charge.step] += charge.cost_usd or 0.0
        self._lost: dict[OccurrenceKind, set[int]] = defaultdict(set)  # steps

    def commands(self, step: Step) -> list[Command]:
        """Those that start a pipeline."""
        if not (step.facts.shell and step.line):
            return []
        found = commands_of(HOME.sub("$HOME", self.relative(step.line)))
        return [each for each in found if each.program and not (each.piped or each.captured)]

    def folder(self, step: Step, command: Command) -> str:
        """Where one of a step's commands ran: relative to the project's root, if it is inside."""
        same = (each for each in commands_of(step.line or "") if each.name == command.name)
        call = self.run.step(step.parent) if step.kind is Kind.RESULT and step.parent else step
        return self.relative(join_folder(call.folder or "", next(same, command).folder or "."))

    @cached_property
    def last_worked(self) -> dict[tuple[str | None, str | None], int]:
        """By a line and its folder."""
        return {(each.line, each.folder): each.number for each in self.run.steps if each.succeeded}

    def path(self, step: Step) -> str | None:
        """A step's one path, if it is in the project. `git show main` names no path."""
        if any(command.subcommand for command in self.commands(step)):
            return None
        path = self.relative(step.paths[0]).removeprefix("./") if len(step.paths) == 1 else ""
        is_outside = path.startswith(("/", "~", "..", "\\")) or ":" in path
        return None if is_outside or not path else path

    @cached_property
    def repair_costs(self) -> dict[Incident, Amount]:
        """Where the repairs of two incidents overlap, the earlier one bears the cost."""
        spent_by = list(accumulate(self._costs))
        costs, counted_to = {}, 0.0
        for incident in sorted(self.diagnosis.incidents, key=lambda each: each.evidence[0].step):
            cost = incident.cost_usd
            if cost is not None:
                start = spent_by[incident.evidence[0].step - 1]
                end = max(counted_to, start + cost)
                cost, counted_to = round(end - max(start, counted_to), 6), end
            costs[incident] = self._amount(cost)
        return costs

    def costing(self, occurrence: Occurrence, first: int, last: int) -> Occurrence:
        """The occurrence, having lost the steps from `first` to `last`.

        A step is lost once to each kind, so that no sum of occurrences holds it twice.
        """
        steps = set(range(first, last + 1)) - self._lost[occurrence.kind]
        self._lost[occurrence.kind] |= steps
        seconds = round(sum(self._pauses[number - 1] for number in steps), 3)
        cost = round(sum(self._costs[number] for number in steps), 6)
        return replace(
            occurrence,
            calls=sum(self.run.steps[number - 1].kind is Kind.CALL for number in steps),
            seconds=None if self.run.step(first).time is None else seconds,
            cost=self._amount(cost if any(self._costs[first : last + 1]) else None),
        )

    def costing_repair(self, occurrence: Occurrence, incident: Incident) -> Occurrence:
        """The occurrence, having lost what it took to mend an incident."""
        if incident.mended_in_turn is None:
            return occurrence
        last = self.run.turns[incident.mended_in_turn - 1].last.number
        found = self.costing(occurrence, occurrence.step, max(occurrence.step, last))
        return replace(found, cost=self.repair_costs[incident])

    def _amount(self, cost_usd: float | None) -> Amount:
        totals = self.diagnosis.totals
        return Amount(cost_usd, totals.cost_estimated, totals.lower_bound)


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


def is_advisable(command: str) -> bool:
    """Whether an agent may be told to run it as a matter of course."""
    return safety_of(command) >= Safety.UPKEEP


def is_quotable(text: str) -> bool:
    return 0 < len(text) <= LONGEST and not _UNQUOTABLE.search(text)
