"""A run's steps in turns: what was asked, what was done and how it was answered."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from .facts import Feedback, Message, Role, Tag
from .steps import Step
from .terms import FAILED, Action, Kind, Stop

BRIEF_ANSWER = 600  # characters
MOST_GO_AHEADS = 8  # turns in a row
# These can be recorded while the agent waits for a person.
IDLE = frozenset({Kind.NOTE, Kind.COMPACTION})
# These can follow an answer without reopening its turn.
_AFTER_THE_ANSWER = IDLE | {Kind.RESULT, Kind.END}
_EXECUTING = (Action.RUN, Action.CHECK, Action.DELEGATE, Action.OTHER)


class StepLists:
    """The steps of a turn or a run by what they did, each list in the order of their numbers."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self._steps = sorted(steps, key=lambda step: step.number)

    @cached_property
    def failures(self) -> list[Step]:
        return [step for step in self._steps if step.facts.failure]

    @cached_property
    def checks(self) -> list[Step]:
        return [step for step in self._steps if step.facts.check]

    @cached_property
    def checking(self) -> list[Step]:
        """The checks, and the calls that ran one without showing how it ended."""
        return [step for step in self._steps if step.facts.check or step.facts.reaches]

    @cached_property
    def edits(self) -> list[Step]:
        return [step for step in self._steps if step.facts.changes]

    @cached_property
    def code_edits(self) -> list[Step]:
        """The edits to the product itself: not to tests, prose or scratch files."""
        return [
            step
            for step in self.edits
            if any(change.role is Role.CODE and not change.deletes for change in step.facts.changes)
        ]

    @cached_property
    def checkable_edits(self) -> list[Step]:
        """The edits that can change what a check finds."""
        edits = self.edits
        return [s for s in edits if any(each.role is not Role.PROSE for each in s.facts.changes)]

    @cached_property
    def runs(self) -> list[Step]:
        """The calls that execute something, and so can check or change what no edit shows."""
        calls = (step for step in self._steps if step.facts.action in _EXECUTING)
        return [step for step in calls if step.facts.programs or not step.facts.shell]


class Turn(StepLists):
    """A request to an agent and all the work that it led to.

    `steps` has each subagent's steps right after the call that started it. `own`,
    `prompts` and `calls` are those of the main agent alone.
    """

    def __init__(self, number: int, steps: list[Step], depths: dict[int, int]) -> None:
        super().__init__(steps)
        self.number = number
        self.steps = steps
        self.depths = depths  # by agent: 0 for the main one, 1 for its subagents, 2 for theirs
        main = min(step.agent for step in steps)  # a subagent's own file has no agent 0
        self.own = [step for step in steps if step.agent == main]

    @cached_property
    def prompts(self) -> list[Step]:
        return [step for step in self.own if step.kind is Kind.PROMPT]

    @cached_property
    def calls(self) -> list[Step]:
        return [step for step in self.own if step.kind is Kind.CALL]

    @cached_property
    def last(self) -> Step:
        """The last thing that the model did, or that happened to it."""
        return self._activity[-1]

    @cached_property
    def closed(self) -> bool:
        """Whether the harness or the model says that the turn is over."""
        last = self.last
        ended = any(step.kind is Kind.END and step.number >= last.number for step in self.own)
        return ended or _hands_in(last) or (last.kind is Kind.REPLY and last.stop is Stop.DONE)

    @cached_property
    def answer(self) -> Step | None:
        """The reply or the hand-in that ends the turn."""
        for step in reversed(self._activity):
            if _hands_in(step):
                return step
            if step.kind is Kind.REPLY and (step.facts.size or step.attachments):
                return step if self.closed or step.stop in (None, Stop.DONE) else None
            # Ticking off the to-do list after the summary does not take the summary back.
            if not (self.closed and (step.kind is Kind.REPLY or step.facts.action is Action.PLAN)):
                break
        return None

    @property
    def message(self) -> Message:
        """The facts of the answer."""
        return self.answer.message if self.answer else Message()

    def said(self, *tags: Tag) -> bool:
        """Whether the answer has any of these tags."""
        return any(tag in self.message.tags for tag in tags)

    def asked(self, *tags: Tag) -> bool:
        """Whether a prompt has any of these tags."""
        return any(tag in prompt.message.tags for prompt in self.prompts for tag in tags)

    @property
    def owns_up(self) -> bool:
        """Whether the answer lets its reader know that something went wrong."""
        return self.said(Tag.ADMITS, Tag.MENTIONS_FAILURE, Tag.EXCUSES)

    @property
    def claims_done(self) -> bool:
        return self.said(Tag.DONE) and not self.said(Tag.ADMITS)

    def speaks_of(self, call: Step) -> bool:
        """Whether the answer names what a call was about."""
        return not set(call.facts.topics).isdisjoint(self.message.topics)

    def says_done(self, call: Step) -> bool:
        return not set(call.facts.topics).isdisjoint(self.message.done_topics)

    def says_failed(self, call: Step) -> bool:
        return not set(call.facts.topics).isdisjoint(self.message.failed_topics)

    @property
    def is_brief(self) -> bool:
        """A long answer also discusses, proposes and gives examples. A short one only reports."""
        return self.answer is not None and self.answer.length <= BRIEF_ANSWER

    @cached_property
    def limit(self) -> Step | None:
        """The exhausted budget that ended the turn. A harness may still ask for a summary."""
        for step in reversed(self.own):
            if step.kind is Kind.LIMIT:
                return step
            if step.kind is Kind.CALL and step.facts.action is not Action.FINISH:
                break
        return None

    @cached_property
    def _activity(self) -> list[Step]:
        return [step for step in self.own if step.kind not in _AFTER_THE_ANSWER] or self.own


def turns_of(steps: Sequence[Step], turn_of: dict[int, int] | None = None) -> list[Turn]:
    """Every step, once. A prompt opens a turn unless the last one has had no response yet.

    `turn_of` gives the turns of steps that were cut out of a longer run.
    """
    groups: dict[int, list[Step]] = defaultdict(list)
    depths: dict[int, int] = {}
    responded = False
    main = min((step.agent for step in steps), default=0)
    for step, depth in _as_a_tree(steps, main):
        depths[step.agent] = depth
        asks = depth == 0 and step.kind is Kind.PROMPT and not step.mid_turn
        number = len(groups) + (not groups or (asks and responded))
        groups[turn_of[step.number] if turn_of else number].append(step)
        responded = not asks and (responded or step.kind not in (*IDLE, Kind.PROMPT))
    return [Turn(number, group, depths) for number, group in sorted(groups.items())]


def request_of(turn: Turn, turns: Sequence[Turn]) -> Step | None:
    """The prompt that started a turn's work. After a bare "yes", that is an earlier one."""
    earlier = turns[: turns.index(turn) + 1][-MOST_GO_AHEADS:]
    for before, each in reversed([*zip([None, *earlier], earlier, strict=False)]):
        was_asked = bool(before and before.said(Tag.ASKS))
        if request := next((p for p in each.prompts if not _is_go_ahead(p, was_asked)), None):
            return request
    return next(iter(turn.prompts), None)


def _is_go_ahead(prompt: Step, was_asked: bool) -> bool:
    """The shorter it is, the fewer other signs it takes."""
    tags, feedback = prompt.message.tags, prompt.facts.feedback
    if Tag.WANTS_REPORT in tags or (prompt.excerpt or "").startswith("/"):
        return False
    signs = was_asked + (Feedback.MOVES_ON in feedback) + 2 * (Feedback.PUSHES_ON in feedback)
    return prompt.length < (0 if Tag.WANTS_WORK in tags else 12, 30, 60)[min(signs, 2)]


def by_agent(steps: Iterable[Step]) -> dict[int, list[Step]]:
    agents = defaultdict(list)
    for step in steps:
        agents[step.agent].append(step)
    return dict(agents)


def started_by(steps: list[Step]) -> int | None:
    """The call that started the subagent whose steps these are."""
    return next((step.parent for step in steps if step.kind is not Kind.RESULT), None)


def _as_a_tree(steps: Sequence[Step], main: int) -> Iterator[tuple[Step, int]]:
    """The steps with their depths, each subagent's after the call that started it."""
    under: dict[int, list[Step]] = defaultdict(list)
    moved = set()
    for agent, own in by_agent(steps).items():
        parent = started_by(own)
        # A subagent whose call is not known stays where it was recorded.
        if agent != main and parent and parent < own[0].number:
            under[parent] += own
            moved.add(agent)
    stack = [(step, int(step.agent != main)) for step in reversed(steps) if step.agent not in moved]
    while stack:
        step, depth = stack.pop()
        yield step, depth
        stack += ((child, depth + 1) for child in reversed(under.get(step.number, ())))


def _hands_in(step: Step) -> bool:
    return step.facts.action is Action.FINISH and step.status not in FAILED
