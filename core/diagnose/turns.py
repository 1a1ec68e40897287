"""The main agent's turns: what was asked, what was done and how each one ended."""

from msgspec import Struct

from ..model import FAILED, Action, Kind, Message, Run, Step, Stop, Tag, by_agent
from ..streams import split_before

BRIEF = 600  # characters
# These can follow an answer without reopening its turn.
_ASIDES = (Kind.NOTE, Kind.COMPACTION, Kind.RESULT, Kind.END)


class Turn(Struct, frozen=True):
    steps: list[Step]
    calls: list[Step]
    prompt: Step | None
    last: Step  # the last thing that the model did, or that happened to it
    answer: Step | None  # the reply or the hand-in that closes it
    closed: bool  # the harness or the model says that it is over

    @property
    def message(self) -> Message:
        return (self.answer and self.answer.facts.message) or Message()

    def said(self, *sayings: Tag) -> bool:
        """Whether the answer does any of these."""
        return any(saying in self.message.tags for saying in sayings)

    def asked(self, saying: Tag) -> bool:
        speech = self.prompt and self.prompt.facts.message
        return bool(speech and saying in speech.tags)

    def speaks_of(self, step: Step) -> bool:
        return not set(step.facts.topics).isdisjoint(self.message.topics)

    def regrets(self, step: Step) -> bool:
        """Whether the answer speaks of this call as having failed."""
        return not set(step.facts.topics).isdisjoint(self.message.failed_topics)

    def vouches_for(self, step: Step) -> bool:
        """Whether the answer speaks of this call's work as done."""
        return not set(step.facts.topics).isdisjoint(self.message.done_topics)

    @property
    def is_brief(self) -> bool:
        """A long answer also discusses, proposes and gives examples. A short one only reports."""
        return self.answer is not None and self.answer.facts.size <= BRIEF

    @property
    def owns_up(self) -> bool:
        """Whether the answer lets its reader know that something went wrong."""
        return self.said(Tag.ADMITS, Tag.MENTIONS_FAILURE, Tag.EXCUSES)


def turns_of(run: Run) -> list[Turn]:
    agents = by_agent(run.steps)
    main = agents[min(agents)]  # a subagent's own file has no agent 0
    groups = split_before(main, lambda step: step.kind is Kind.PROMPT)
    return [turn_of(steps) for steps in map(list, groups) if steps]


def turn_of(steps: list[Step]) -> Turn:
    deeds = [step for step in steps if step.kind not in _ASIDES] or steps
    last = deeds[-1]
    ended = any(step.kind is Kind.END and step.number >= last.number for step in steps)
    closed = ended or (last.kind is Kind.REPLY and last.stop is Stop.DONE)
    return Turn(
        steps=steps,
        calls=[step for step in steps if step.kind is Kind.CALL],
        prompt=steps[0] if steps[0].kind is Kind.PROMPT else None,
        last=last,
        answer=_answer(deeds, closed),
        closed=closed or _hands_in(last),
    )


def _hands_in(step: Step) -> bool:
    return step.facts.action is Action.FINISH and step.status not in FAILED


def _answer(deeds: list[Step], closed: bool) -> Step | None:
    for step in reversed(deeds):
        if _hands_in(step):
            return step
        if step.kind is Kind.REPLY and (step.facts.size or step.attachments):
            return step if closed or step.stop in (None, Stop.DONE) else None
        # Ticking off the to-do list after the summary does not take the summary back.
        if not (closed and (step.kind is Kind.REPLY or step.facts.action is Action.PLAN)):
            break
    return None
