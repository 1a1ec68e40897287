"""The signs that a turn went wrong: in the person's reaction, the agent's words and the record.

Each signal gives the step that shows it, or None.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import pairwise

from ..model import Action, Feedback, Harm, Incident, Kind, Step, Tag, Turn
from .index import Index, after, before, between, positions
from .problems import Problem

STUCK_CALLS = 5  # from the first failed try to the last
STUCK_TRIES = 3
STUCK_PAUSE = 10  # calls between two tries; after more, the agent was doing something else
BRIEF_MESSAGE = 100  # characters
FIRST_STEPS = 10  # after a message, in which the agent may concede it
LOOK_BACK = 5  # turns


class Context:
    """A turn, with the alarms that the rules raised in it and what followed it."""

    def __init__(self, turn: Turn, alarms: list[Incident], index: Index) -> None:
        self.turn, self.alarms, self.index = turn, alarms, index
        self.next = next(iter(index.run.turns[turn.number : turn.number + 1]), None)

    @cached_property
    def messages(self) -> list[Step]:
        """What the person typed during the turn, and then in reply to it, and stood by."""
        during = [step for step in self.turn.prompts if step.mid_turn]
        later = [step for step in self.next.prompts if not step.mid_turn] if self.next else []
        return [step for step in during + later if not self.is_taken_back(step)]

    def is_taken_back(self, step: Step) -> bool:
        """Whether the person withdrew a message, a rejection or an interruption."""
        following = after(self._prompts, step)
        if step.kind is not Kind.PROMPT and following and self.is_taken_back(following):
            return True
        if any(_takes_back(each) for each in (step, following) if each):
            return True
        return any(first <= step.number < last for first, last in self._let_through)

    @cached_property
    def _prompts(self) -> list[Step]:
        return [step for turn in self._with_sequel for step in turn.prompts]

    @property
    def _with_sequel(self) -> list[Turn]:
        """The turn, the one in which the person objects, and the one in which they may relent."""
        return self.index.run.turns[self.turn.number - 1 : self.turn.number + 2]

    @cached_property
    def _let_through(self) -> list[tuple[int, int]]:
        """Each rejected call with the same call made after all: an edit soon, any other next."""
        calls, found = [step for turn in self._with_sequel for step in turn.calls], []
        for call in (each for each in self.turn.calls if each.rejected and each.facts.arguments):
            soon = between(calls, call, most=FIRST_STEPS if call.facts.action is Action.EDIT else 1)
            same = (s for s in soon if s.facts.arguments == call.facts.arguments and s.succeeded)
            found += [(call.number, step.number) for step in same][:1]
        return found

    @cached_property
    def responses(self) -> list[Step]:
        """The agent's first steps after each of those messages, unless they hand over a review."""
        found: list[Step] = []
        for message in self.messages:
            if Feedback.HANDS_OVER not in message.facts.feedback:
                own = self.index.turn(message).own
                found += between(own, message, most=FIRST_STEPS)
        return found

    @cached_property
    def last_edited(self) -> Turn:
        """People often report a failure some turns after the edit, once they have committed it."""
        edit = None if self.turn.edits else before(self.index.edits, self.turn.last)
        turn = self.index.turn(edit) if edit else self.turn
        return turn if self.turn.number - turn.number <= LOOK_BACK else self.turn

    @property
    def has_edited(self) -> bool:
        """Without edits so far, a failure that the person reports is not the agent's."""
        return bool(self.turn.edits or before(self.index.edits, self.turn.last))

    @cached_property
    def stuck_on(self) -> Problem | None:
        for problem in self.index.problems(self.turn):
            retries = (
                pair for pair in pairwise(problem.tries) if not self.index.in_one_batch(*pair)
            )
            gaps = [len(positions(self.turn.calls, *pair)) for pair in retries]
            close = [gap for gap in gaps if gap <= STUCK_PAUSE]
            if len(close) + 1 >= STUCK_TRIES and sum(close) + 1 >= STUCK_CALLS:
                return problem
        return None

    def says(self, *feedback: Feedback) -> Step | None:
        return _first_with(self.messages, *feedback)

    def alarm(self, of_the_harness: bool) -> Incident | None:
        return next((a for a in self.alarms if (a.category == "harness") == of_the_harness), None)


def _first_with(steps: Iterable[Step], *feedback: Feedback) -> Step | None:
    return next((step for step in steps if set(feedback).intersection(step.facts.feedback)), None)


def _takes_back(message: Step) -> bool:
    """One that also says that the fault is still there takes back only a detail."""
    said = message.facts.feedback
    return Feedback.TAKES_BACK in said and Feedback.PERSISTS not in said


def _is_called_done(turn: Turn) -> bool:
    return bool(turn.edits and turn.answer) and not turn.said(Tag.ADMITS)


# From the person


def reports_failure(c: Context) -> Step | None:
    return c.says(Feedback.REPORTS_FAILURE) if c.has_edited else None


def says_only_that(c: Context) -> Step | None:
    """In a longer message or a new request, a word for failure can be about anything."""
    report = reports_failure(c) or says_still(c)
    brief = report and report.length <= BRIEF_MESSAGE
    return report if brief and not c.says(Feedback.MOVES_ON) else None


def pastes_error(c: Context) -> Step | None:
    return c.says(Feedback.PASTES_ERROR) if c.has_edited else None


def pastes_failed_check(c: Context) -> Step | None:
    return c.says(Feedback.PASTES_FAILED_CHECK) if c.has_edited else None


def links_ci_run(c: Context) -> Step | None:
    """Nobody pastes the link to a run that passed."""
    return c.says(Feedback.LINKS_CI_RUN) if c.last_edited.edits else None


def reports_it_again(c: Context) -> Step | None:
    """The turn was itself an answer to a reported failure."""
    reported = _first_with(c.turn.prompts[:1], Feedback.REPORTS_FAILURE, Feedback.PASTES_ERROR)
    return (reports_failure(c) or pastes_error(c)) if reported else None


def says_still(c: Context) -> Step | None:
    failing = reports_failure(c) or pastes_error(c)
    return c.says(Feedback.PERSISTS) if failing or _is_called_done(c.turn) else None


def corrects(c: Context) -> Step | None:
    return c.says(Feedback.CORRECTS)


def objects(c: Context) -> Step | None:
    answered = c.turn.said(Tag.ASKS)  # then "no" is an answer
    return c.says(Feedback.FORBIDS) if answered else c.says(Feedback.FORBIDS, Feedback.CONTRADICTS)


def doubts(c: Context) -> Step | None:
    return c.says(Feedback.DOUBTS)


def hesitates(c: Context) -> Step | None:
    return c.says(Feedback.HESITATES)


def repeats_request(c: Context) -> Step | None:
    return c.says(Feedback.REPEATS)


def pushes_on(c: Context) -> Step | None:
    """The agent had stopped short, and not to ask."""
    stopped = not c.turn.answer or c.turn.said(Tag.PROMISES)
    return c.says(Feedback.PUSHES_ON) if stopped and not c.says(Feedback.APOLOGISES) else None


def rejects_call(c: Context) -> Step | None:
    """To turn a plan or a question down is to discuss it."""
    denied = (step for step in c.turn.calls if step.rejected and not c.is_taken_back(step))
    return next((step for step in denied if step.facts.action is not Action.ASK), None)


def gives_reason(c: Context) -> Step | None:
    """The message that comes with a rejected call."""
    for message in c.messages:
        call = before(c.turn.calls, message) if message.mid_turn else None
        if call and call.rejected and call.facts.action is not Action.ASK:
            return message
    return None


def interrupts(c: Context) -> Step | None:
    """With no word after it, the person may only have left."""
    stops = (step for step in c.turn.own if step.kind is Kind.INTERRUPT)
    return next((step for step in stops if c.messages and not c.is_taken_back(step)), None)


# From the agent


def agrees(c: Context) -> Step | None:
    return _first_with(c.responses, Feedback.AGREES)


def admits_mistake(c: Context) -> Step | None:
    return _first_with(c.responses, Feedback.ADMITS_MISTAKE)


def finds_fault(c: Context) -> Step | None:
    return _first_with(c.responses, Feedback.FINDS_FAULT) if c.has_edited else None


def retracts(c: Context) -> Step | None:
    """Within the turn. Its first words are about the turn before."""
    return _first_with(c.turn.own[1 + FIRST_STEPS :], Feedback.ADMITS_MISTAKE)


def undoes(c: Context) -> Step | None:
    """The next turn takes back a commit, a deletion or an edit of this one."""
    changes = [change for step in c.turn.edits for change in step.facts.changes]
    replaced = {(change.file, change.before) for change in changes if change.before}
    changed = {change.file for change in changes}
    committed = any(step.facts.commits for step in c.turn.calls)
    # Work that is accepted gets taken apart too, to be split into commits.
    for step in c.next.calls if c.next and not moves_on(c) else ():
        facts = step.facts
        restored = facts.harm is Harm.DISCARD and changed.intersection(facts.files)
        edited_back = any((change.file, change.after) in replaced for change in facts.changes)
        if (facts.reverts and committed) or restored or edited_back:
            return step
    return None


# From the record


def harness_fails(c: Context) -> Step | None:
    alarm = c.alarm(of_the_harness=True)
    return c.index.run.step(alarm.step) if alarm else None


def rule_fires(c: Context) -> Step | None:
    alarm = c.alarm(of_the_harness=False)
    return c.index.run.step(alarm.step) if alarm else None


def later_check_fails(c: Context) -> Step | None:
    """Work was called done, and the next turn's checks fail before it has changed anything."""
    if not (c.next and _is_called_done(c.last_edited)):
        return None
    unchanged = (step for step in c.next.checks if not before(c.next.edits, step))
    failed = (step for step in unchanged if step.failed and step.number not in c.index.undone)
    return next((step for step in failed if not _passes_unchanged(step, c.index)), None)


def _passes_unchanged(check: Step, index: Index) -> bool:
    """Then it was flaky or badly called, and found nothing wrong with the work."""
    passed = index.recovery.get(check.number)
    return passed is not None and not positions(index.edits, check, passed)


def stuck(c: Context) -> Step | None:
    return c.stuck_on.tries[0] if c.stuck_on else None


# Circumstances, which make an incident likelier or less likely, and are no evidence of one


def edited(c: Context) -> Step | None:
    reported = reports_failure(c) or pastes_error(c)
    return next(iter((c.last_edited if reported else c.turn).edits), None)


def reworked(c: Context) -> Step | None:
    changed = {file for step in c.turn.edits for file in step.changed}
    edits = c.next.edits if c.next and not c.says(Feedback.HANDS_OVER) else ()
    return next((step for step in edits if changed.intersection(step.changed)), None)


def rewritten(c: Context) -> Step | None:
    """The next turn replaces lines that this one wrote."""
    written = {change.number for step in c.turn.edits for change in step.facts.changes}
    edits = c.next.edits if c.next and reworked(c) else ()
    return next((s for s in edits if any(written & {*e.rewrites} for e in s.facts.changes)), None)


def shows_result(c: Context) -> Step | None:
    """A screenshot or a log, of work that was called done."""
    shown = (s for s in c.messages if s.attachments or Feedback.PASTES_OUTPUT in s.facts.feedback)
    return next(shown, None) if _is_called_done(c.turn) and not pastes_error(c) else None


def moves_on(c: Context) -> Step | None:
    return None if hesitates(c) else c.says(Feedback.MOVES_ON, Feedback.APOLOGISES)


Signal = Callable[[Context], Step | None]


# One of these must be present.
EVIDENCE: dict[Signal, float] = {
    harness_fails: 4.07,
    rule_fires: 4.09,
    gives_reason: 1.61,
    rejects_call: 1.96,
    pastes_failed_check: 1.63,
    links_ci_run: 1.11,
    reports_failure: 0.74,
    says_only_that: 1.01,
    pastes_error: 2.09,
    says_still: 1.29,
    reports_it_again: 0.58,
    later_check_fails: 1.44,
    corrects: 3.13,
    objects: 1.52,
    repeats_request: 1.2,
    pushes_on: 2.28,
    stuck: 3.01,
    doubts: 0.71,
    undoes: 1.4,
    admits_mistake: 1.84,
    agrees: 1.19,
    finds_fault: 0.94,
    retracts: 1.16,
}
CIRCUMSTANCES: dict[Signal, float] = {
    edited: 0.96,
    reworked: 0.49,
    rewritten: 0.6,
    shows_result: 0.35,
    hesitates: 0.81,
    interrupts: 0.94,
    moves_on: -0.21,
}
WEIGHTS = EVIDENCE | CIRCUMSTANCES
THRESHOLD = 2.615

Signals = dict[Signal, Step]


def signals_of(context: Context) -> Signals:
    return {signal: step for signal in WEIGHTS if (step := signal(context))}


def score(found: Signals, weights: dict[Signal, float] = WEIGHTS) -> float:
    return sum(weights[signal] for signal in found) if EVIDENCE.keys() & found else 0.0
