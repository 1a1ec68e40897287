"""What the person told the agent: corrections, instructions, approvals and refusals."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import PurePosixPath

from ...diagnose.index import after, between
from ...model import Feedback, Incident, Role, Status, Step, Tag, Turn
from ...observe.commands import effect_of_command
from ...observe.lexicon import compiled, pattern
from ...observe.numbering import stem
from ...shell import Command
from ...shell.programs import IDLE
from ..summary import MANNER, REVIEWS, TESTS, Occurrence, OccurrenceKind
from .reading import Reading, acts, head, is_advisable, is_quotable, task, whole, words_of

BRIEF = 200  # characters; a longer message names a command for many reasons
_QUESTIONS = (Tag.WANTS_REPORT, Tag.ASKS_WHETHER, Tag.WANTS_ADVICE)
_DRASTIC = ("--amend", "--force", "--hard", "--no-verify", "--admin")  # these are what is minded
# A harness's command or skill that goes over finished work. Others may publish or delete.
_GOES_OVER = re.compile(
    r"(?:\A/|\brun /?(?=\S+ skill|\w+-))([\w:-]*(?:review|simplif|verif|lint|doc|claudemd)[\w:-]*)"
)
_MANNER = re.compile(
    r"(?i)\b(?:atomic|brief|concise|conventional|draft|focused|granular|logical|meaningful|short"
    r"|signed|small|squashed|stacked) (?:commit|PR|MR|(?:pull|merge) request)"
    r"(?: (?:message|description|title))?s?\b"
)
_PUSHES = re.compile(r"\bgit (?:-C \S+ )?push\b")
_READS_REVIEWS = re.compile(r"\b(?:gh (?:api|pr view)|glab mr view) .*\b(?:comments|reviews)\b")
_EVERYDAY = ("git add", "git checkout", "git fetch", "gh api")
_ON_A_QUESTION = "edits on a question"
LONGEST_SENTENCE = 160  # characters
LONGEST_CHORE = 5  # words that count; an order with more describes a task
_PASTED = {Feedback.HANDS_OVER, Feedback.PASTES_ERROR}
_REPORTS = {Feedback.REPORTS_FAILURE, Feedback.PASTES_FAILED_CHECK, *_PASTED}
# What a front end wraps in tags, code, and quoted lines were not typed by the person.
_NOT_TYPED = re.compile(
    r"(?ms)<([\w-]+)>.*?(?:</\1>|\Z)|\A.*</[\w-]+>|```.*?(?:```|\Z)|^[> \t].*?$"
)
# Harnesses write their notices in English, and speak of the person as a third party.
_NOTICE = re.compile(
    r"(?i)the user(?:'s (?:next )?(?:message|request)| (?:has|is|was|will|may|wants|\w+ed|sent)\b)"
    r"|(?:automat\w+|system) (?:message|noti|reminder)|do not (?:respond|reply) to th"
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
_NOT_RUN = (Status.CANCELLED, Status.MISSING)
_DECLINES = {Feedback.FORBIDS, Feedback.CONTRADICTS}


def corrections(reading: Reading) -> Iterator[Occurrence]:
    """What the person stopped, objected to or had forbidden. At most one a turn."""
    incidents = {each.turn: each for each in reading.diagnosis.incidents}
    unwanted = {each.step for each in reading.diagnosis.risks if each.kind == "broken_rule"}
    unwanted |= {each.step for each in incidents.values() if _is_unwanted(each)}
    for turn, following in zip_longest(reading.run.turns, reading.run.turns[1:]):
        said = [*turn.prompts[1:], *(following.prompts[:1] if following else ())]
        text = "\n".join(each.excerpt or "" for each in said if each.length <= BRIEF)
        if compiled("encourages").search(text) or turn.number in reading.run.dismissed:
            continue
        objections = " ".join(_objections(text))
        minded = (s for s in turn.calls if objections or s.number in unwanted or s.rejected)
        if found := next(_corrected(reading, turn, list(minded)[::-1], objections), None):
            incident = incidents.get(turn.number)
            yield reading.costing_repair(found, incident) if incident else found


def _is_unwanted(incident: Incident) -> bool:
    is_forbidden = incident.cause and incident.cause.kind == "ignored_instruction"
    return bool(incident.reaction and (incident.kind == "overreach" or is_forbidden))


def _corrected(
    reading: Reading, turn: Turn, calls: Sequence[Step], objections: str
) -> Iterator[Occurrence]:
    """Only a command with one purpose counts: no agent can work without `python` or its checks."""
    said = set(map(stem, re.findall(r"\w+", objections))) - {"run", "add"}  # everyday verbs too
    for step in (each for each in calls if not each.facts.requested):
        for command in reversed(reading.commands(step)):
            is_script = "." in command.program and not command.launcher
            names = re.findall(r"\w+", " ".join(task(command)) or command.program.partition(".")[0])
            is_minded = not objections or step.rejected or said.intersection(map(stem, names))
            is_routine = is_advisable(head(command)) or effect_of_command(command).checks
            if is_minded and (task(command) or is_script) and acts(command) and not is_routine:
                name = " ".join([command.path.raw if command.path else "", *task(command)])
                name += "".join(f" {word}" for word in words_of(command) if word in _DRASTIC)
                if is_quotable(name) and name not in _EVERYDAY:
                    yield Occurrence(OccurrenceKind.CORRECTION, name, step.number, name)
    is_question = turn.asked(*_QUESTIONS) and not turn.asked(Tag.WANTS_WORK)
    if is_question and turn.code_edits and compiled("did_not_ask").search(objections):
        yield Occurrence(OccurrenceKind.CORRECTION, _ON_A_QUESTION, turn.code_edits[-1].number)


def _objections(text: str) -> Iterator[str]:
    """Each sentence from where it says that something was not asked for."""
    for sentence in re.split(r"(?<=[.!?;])\s+|\n", text):
        if found := compiled("did_not_ask").search(sentence):
            yield re.split(r",|\bbut\b", sentence[found.start() :])[0]
        elif compiled("wants_asking").search(sentence):
            yield text


def follow_ups(reading: Reading) -> Iterator[Occurrence]:
    """After work on the code, a short request for a review, tests or a document."""
    is_unpushed = is_pushed = False
    earlier: set[Role] = set()  # of the latest turn that edited
    for turn in reading.run.turns:
        asked = [each for each in turn.prompts if each.length <= BRIEF]
        lines = "\n".join(each.line or "" for each in turn.calls if each.facts.shell)
        pushes = bool(_PUSHES.search(lines))
        found = []
        if is_unpushed:  # later, a review command is about what reviewers have written
            found += [
                (f"/{name}", e) for e in asked for name in _GOES_OVER.findall(e.excerpt or "")
            ]
        if asked and is_pushed and _READS_REVIEWS.search(lines):
            found.append((REVIEWS, asked[0]))
        if asked and Role.CODE in earlier:
            found += [(name, asked[0]) for name in _left_out(reading, turn, asked[0], earlier)]
        yield from (Occurrence(OccurrenceKind.FOLLOW_UP, n, at.number, n) for n, at in found)
        is_unpushed = (is_unpushed or bool(turn.code_edits)) and not pushes
        is_pushed |= pushes
        earlier = _roles(turn) or earlier


def _left_out(reading: Reading, turn: Turn, prompt: Step, earlier: set[Role]) -> Iterator[str]:
    """The tests or documents that a turn added to: as all of its work, or asked for by name."""
    roles, said = _roles(turn), (prompt.excerpt or "").lower()
    changes = [(step, each) for step in turn.edits for each in step.facts.changes]
    grown = [(step, e.role) for step, e in changes if (e.added or 0) > (e.removed or 0)]
    if not grown or _REPORTS.intersection(prompt.facts.feedback):
        return
    is_repair = any(step.failed for step in between(turn.checks, None, turn.edits[0]))
    is_named = Role.CODE not in roles and compiled("tests").search(said)
    is_all = len(roles) == 1 and not roles & earlier
    if any(role is Role.TEST for _, role in grown) and (is_all or is_named) and not is_repair:
        yield TESTS
    for path in sorted({reading.path(step) or "" for step, role in grown if role is Role.PROSE}):
        if is_quotable(path) and (
            is_all or PurePosixPath(path).stem.lower() in re.findall(r"[\w-]+", said, re.ASCII)
        ):
            yield path


def _roles(turn: Turn) -> set[Role]:
    return {change.role for step in turn.edits for change in step.facts.changes} - {Role.SCRATCH}


def instructions(reading: Reading) -> Iterator[Occurrence]:
    follows_work = False
    for turn in reading.run.turns:
        for prompt in turn.prompts:
            for text, paragraph in _instructions_in(prompt, follows_work):
                kind, at = OccurrenceKind.INSTRUCTION, prompt.number
                gist = f"{MANNER} {_gist(text)}" if _MANNER.fullmatch(text) else _gist(text)
                yield Occurrence(kind, gist, at, text, message=paragraph[-BRIEF:])
        follows_work |= bool(turn.edits)


def _instructions_in(prompt: Step, follows_work: bool) -> Iterator[tuple[str, str]]:
    """Each with its paragraph."""
    is_document = re.search(r"(?m)^#+ ", prompt.excerpt or "")  # such as a plan that a model wrote
    if not prompt.excerpt or is_document or _PASTED.intersection(prompt.facts.feedback):
        return
    for paragraph in _NOT_TYPED.sub("\n", prompt.excerpt).strip().split("\n\n"):
        if _NOTICE.search(paragraph):
            continue
        for sentence in filter(None, _SENTENCE_END.split(paragraph)):
            found = _instruction(sentence, follows_work) or _manner(sentence)
            afterthoughts = map(_instruction, _AFTERTHOUGHT.split(sentence)[1:][-1:])
            yield from ((text, paragraph) for text in ([found] if found else afterthoughts) if text)
            follows_work = True


def _instruction(sentence: str, is_extra: bool = True) -> str | None:
    """A chore counts only beside or after a task. Alone, it is the task."""
    text = _POLITE.sub("", sentence)
    if len(text) > LONGEST_SENTENCE or re.search(r"…|\[REDACTED|:\Z", text):
        return None
    words = _words(text)
    is_a_reply = all(compiled("of_the_moment").fullmatch(word) for word in words)
    if is_a_reply or len(words) < (2 if text.isascii() else 3) or _GOES_OVER.search(text):
        return None
    if compiled("points_back").search(text) or compiled("stops_work").search(text):
        return None
    is_chore = compiled("orders_a_chore").match(text) and not compiled("one_off").search(text)
    is_extra &= len(words) <= LONGEST_CHORE
    is_rule = compiled("sets_a_rule").match(text) and not re.search(r"[?\uff1f]", text)
    return text.rstrip(".!?;, ") if is_rule or (is_extra and is_chore) else None


def _manner(sentence: str) -> str | None:
    """How commits or pull requests are to be, from a request for one."""
    found = _MANNER.search(sentence)
    return found[0] if found and not compiled("negates").search(sentence[: found.start()]) else None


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
        elif step.status not in _NOT_RUN and (text in waiting or step.facts.asks_approval):
            held = waiting.pop(text, step)
            found = Occurrence(OccurrenceKind.APPROVAL, f"{step.tool} {text}", held.number, text)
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
