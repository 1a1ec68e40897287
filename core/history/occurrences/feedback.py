"""What the person told the agent: corrections, instructions, approvals and refusals."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from ...diagnose.index import after, before
from ...model import Action, Feedback, Incident, Kind, Status, Step, Tag, Turn
from ...observe.commands import effect_of_command
from ...observe.lexicon import compiled, pattern
from ...observe.numbering import stem
from ...shell import Command
from ...shell.programs import IDLE
from ..summary import Occurrence, OccurrenceKind
from .reading import Reading, acts, head, is_quotable, task, whole

BRIEF = 200  # characters; a longer message names a command for many reasons
_QUESTIONS = (Tag.WANTS_REPORT, Tag.ASKS_WHETHER, Tag.WANTS_ADVICE)
_UNWANTED = ("overreach", "misread", "destroyed_work")
_ON_A_QUESTION = "edits on a question"
LONGEST_SENTENCE = 160  # characters
LONGEST_CHORE = 5  # words that count; an order with more describes a task
_PASTED = {Feedback.HANDS_OVER, Feedback.PASTES_ERROR}
# What a front end wraps in tags, code, and quoted lines were not typed by the person.
_NOT_TYPED = re.compile(
    r"(?ms)<([\w-]+)>.*?(?:</\1>|\Z)|\A.*</[\w-]+>|```.*?(?:```|\Z)|^[> \t].*?$"
)
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|[\n\u3002\uff01]+")
_AFTERTHOUGHT = re.compile(r",\s+(?=(?:and|but)\s)")
_POLITE = re.compile(rf"\A(?:[\s*-]*{pattern('polite')}[\s,]+)*[\s*-]*")
_WORD = re.compile(r"\w[\w:./'-]*\w|\w")
# Nobody has said no. Any other denial is a refusal.
_HELD_UP = re.compile(
    r"(?i)requires? approval|approval.(?:request|required)|pending.approval|granted it yet"
)
_EXACT = re.compile(r"[\w .:/=@%+,-]+")  # it means the same in a shell and in a rule
_DECLINES = {Feedback.FORBIDS, Feedback.CONTRADICTS}


def corrections(reading: Reading) -> Iterator[Occurrence]:
    """At most one a turn. The person's words can show one where the rules saw no incident."""
    incidents = {
        each.turn: each
        for each in reading.diagnosis.incidents
        if each.reaction and each.kind in _UNWANTED
    }
    for turn, following in zip_longest(reading.run.turns, reading.run.turns[1:]):
        incident = incidents.get(turn.number)
        reactions = [*turn.prompts[1:], *(following.prompts[:1] if following else ())]
        encouraged = any(compiled("encourages").search(each.excerpt or "") for each in reactions)
        if encouraged or turn.number in reading.run.dismissed:
            continue
        found = _in_words(reading, turn, reactions)
        if incident and not found:
            found = _in_incident(reading, turn, incident)
        if found:
            yield reading.costing_repair(found, incident) if incident else found


def _in_words(reading: Reading, turn: Turn, reactions: Sequence[Step]) -> Occurrence | None:
    for reaction in reactions:
        text = reaction.excerpt or ""
        objections = " ".join(_objections(text)) if len(text) <= BRIEF else ""
        earlier = [step for step in turn.calls if objections and step.number < reaction.number]
        for step in reversed(earlier):
            if named := _named(_unasked(reading, step), objections):
                return _of_command(named, step)
        edit = before(turn.code_edits, reaction)
        if edit and _is_question(turn) and compiled("did_not_ask").search(objections):
            return Occurrence(OccurrenceKind.CORRECTION, _ON_A_QUESTION, edit.number)
    return None


def _in_incident(reading: Reading, turn: Turn, incident: Incident) -> Occurrence | None:
    step = reading.run.step(incident.evidence[0].step)
    if not (incident.reaction and _objects(reading.run.step(incident.reaction.step), step)):
        return None
    if commands := _unasked(reading, step):  # those before the last only lead up to it
        return _of_command(commands[-1], step)
    is_on_question = turn.code_edits and _is_question(turn)
    found = Occurrence(OccurrenceKind.CORRECTION, _ON_A_QUESTION, step.number)
    return found if is_on_question else None


def _objections(text: str) -> Iterator[str]:
    """Each sentence from where it says that something was not asked for."""
    for sentence in re.split(r"(?<=[.!?;])\s+|\n", text):
        if found := compiled("did_not_ask").search(sentence):
            yield re.split(r",|\bbut\b", sentence[found.start() :])[0]
        elif compiled("wants_asking").search(sentence):
            yield text


def _objects(reaction: Step, to: Step) -> bool:
    """Whether the person minds that it was done at all, and not only how."""
    feedback = reaction.facts.feedback
    names_it = not set(to.facts.topics).isdisjoint(reaction.message.topics)
    return bool(
        reaction.kind is Kind.CALL  # they rejected it without a word
        or Feedback.FORBIDS in feedback
        or (to.status is Status.DENIED and Feedback.CONTRADICTS in feedback)
        or (names_it and {Feedback.CORRECTS, Feedback.CONTRADICTS}.intersection(feedback))
        or compiled("did_not_ask").search(reaction.excerpt or "")
    )


def _is_question(turn: Turn) -> bool:
    return turn.asked(*_QUESTIONS) and not turn.asked(Tag.WANTS_WORK)


def _unasked(reading: Reading, step: Step) -> list[Command]:
    """Those of a line that act, but for checks."""
    if step.facts.action not in (Action.RUN, Action.CHECK) or step.facts.requested:
        return []
    commands = (each for each in reading.commands(step) if acts(each) and is_quotable(head(each)))
    return [each for each in commands if not effect_of_command(each).checks]


def _named(commands: Sequence[Command], text: str) -> Command | None:
    said = set(map(stem, re.findall(r"\w+", text)))
    for command in reversed(commands):
        names = re.findall(r"\w+", " ".join(task(command)) or command.program.partition(".")[0])
        if said.intersection(map(stem, names)) - {"run", "add"}:  # these are everyday verbs too
            return command
    return None


def _of_command(command: Command, step: Step) -> Occurrence:
    signature = " ".join([command.program, *task(command)])
    return Occurrence(OccurrenceKind.CORRECTION, signature, step.number, head(command))


def instructions(reading: Reading) -> Iterator[Occurrence]:
    follows_work = False
    for turn in reading.run.turns:
        for prompt in turn.prompts:
            for text in _instructions_in(prompt, follows_work):
                found = Occurrence(OccurrenceKind.INSTRUCTION, _gist(text), prompt.number, text)
                # The request that it sets off is one that a standing rule would save.
                yield reading.costing(
                    found, prompt.number, min(prompt.number + 1, turn.last.number)
                )
        follows_work |= bool(turn.edits)


def _instructions_in(prompt: Step, follows_work: bool) -> Iterator[str]:
    if not prompt.excerpt or _PASTED.intersection(prompt.facts.feedback):
        return
    sentences = filter(None, _SENTENCE_END.split(_NOT_TYPED.sub("\n", prompt.excerpt).strip()))
    for position, sentence in enumerate(sentences):
        afterthoughts = _AFTERTHOUGHT.split(sentence)[1:][-1:]
        found = _instruction(sentence, is_extra=follows_work or position > 0)
        yield from filter(None, [found] if found else map(_instruction, afterthoughts))


def _instruction(sentence: str, is_extra: bool = True) -> str | None:
    """A chore counts only beside or after a task. Alone, it is the task."""
    text = _POLITE.sub("", sentence)
    if len(text) > LONGEST_SENTENCE or re.search(r"…|\[REDACTED|:\Z", text):
        return None
    words = _words(text)
    is_a_reply = all(compiled("of_the_moment").fullmatch(word) for word in words)
    if len(words) < 2 or is_a_reply or compiled("points_back").search(text):
        return None
    is_chore = compiled("orders_a_chore").match(text) and not compiled("one_off").search(text)
    is_extra &= len(words) <= LONGEST_CHORE
    is_rule = compiled("sets_a_rule").match(text) and not re.search(r"[?\uff1f]", text)
    return text.rstrip(".!?;, ") if is_rule or (is_extra and is_chore) else None


def _words(text: str) -> list[str]:
    """Without politeness, emphasis and articles, and with one word for every negation."""
    text = compiled("negates").sub("not", compiled("emphasis").sub("", text.lower()))
    text = re.sub(r"[\u3041-\u9fff]", r" \g<0> ", text)  # without spaces, each character counts
    return [word for word in _WORD.findall(text) if not compiled("filler").fullmatch(word)]


def _gist(text: str) -> str:
    """Equal for two wordings of one instruction. Their order tells `a, not b` from `b, not a`."""
    return " ".join(stem(word) if word.isalpha() else word for word in _words(text))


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
