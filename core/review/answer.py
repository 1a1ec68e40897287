"""Checks a model's untrusted answer against the run, and keeps what it can quote."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from ..errors import RundebugError
from ..model import (
    Excerpt,
    Json,
    JsonObject,
    Kind,
    Redacted,
    Review,
    ReviewedIncident,
    Run,
    Status,
    Step,
)
from ..redact import Redactor, clean
from ..words import plural
from .digest import digest, flat, texts
from .prompt import CAUSES, KINDS, RISKS
from .quotes import as_recorded, quoted

MOST_PROPOSALS = 500
_SHORTEST_QUOTE = 6  # letters and digits
_OF_PROMPTS = ("dropped_request", "exposed_secret")  # the risks that may cite the person
_STEPS = re.compile(r"\D*(\d{1,9})\D+(\d{1,9})\D*")
_STEP = re.compile(r"\D{0,6}?(-?\d{1,9})")

# Reasoning that a server leaves in the text. Some templates write its opening tag themselves.
_REASONING = re.compile(
    r"\A\s*<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z)"
    r"|\A.*?^(?:</think>|\.\.\.done thinking\.)",
    re.DOTALL | re.MULTILINE,
)
_ANSWER_START = re.compile(r"\{\W{0,99}(?:steps|incidents|risks)\b", re.IGNORECASE)
_PROPOSAL = re.compile(r"""\bkind['"”\\]*\s*:\s*['"“\\]+\w""", re.IGNORECASE)
_LISTS = ("incidents", "risks")

LARGEST_REPLY = 2**20  # bytes
_LONGEST_NAME = 60
_LONGEST_TEXT = 500
_OPENINGS = 200  # each one that is tried may read to the end of the text


class Dropped(StrEnum):
    """Why a proposed incident or risk was not kept."""

    MALFORMED = "not in the shape asked for"
    KIND = "unknown kind"
    STEP = "no such step"
    PERSON = "cites the person, not the agent"
    QUOTE = "quote too short or not in its step"
    REPEAT = "second in its turn"
    EXCESS = f"beyond the first {MOST_PROPOSALS}"


class BadAnswerError(RundebugError):
    """A reply that is no answer to the prompt."""


class Checked(NamedTuple):
    review: Review
    dropped: Counter[Dropped]

    @property
    def is_usable(self) -> bool:
        """An answer of which everything was dropped does not show that its steps were read."""
        return bool(self.review.incidents or self.review.risks) or not self.dropped

    def __str__(self) -> str:
        why = "; ".join(f"{reason}: {count}" for reason, count in self.dropped.items())
        kept = plural(len(self.review.incidents), "incident")
        kept += f" and {plural(len(self.review.risks), 'risk')}" if self.review.risks else ""
        return f"Kept {kept}, dropped {self.dropped.total()}" + (f" ({why})." if why else ".")


class _Proposal(Struct):
    kind: str
    step: int
    quote: str
    statement: Annotated[str, Meta(pattern=r"\w")]
    reaction_step: Json = None  # a bad one is no reason to lose the incident
    cause: Json = None  # nor is a bad one of these
    disclosed: Json = None


_Kept = tuple[ReviewedIncident, ...]


class Checker:
    def __init__(self, run: Run, redactor: Redactor) -> None:
        self._run, self._redactor = run, redactor
        self._turns = {step.number: turn for turn in run.turns for step in turn.steps}
        self._shown: dict[int, list[str]] = defaultdict(list)
        for row in digest(run):
            if row.speaker:
                self._shown[row.step].append(row.text)

    def check(self, reply: str, model: str, steps: tuple[int, int]) -> Checked:
        """`steps` are the first and the last that the model read."""
        answer, dropped = self._answer(reply), Counter[Dropped]()
        name = _safe(model, self._redactor, _LONGEST_NAME)
        return Checked(Review(name, *steps, *self._lists(answer, dropped)), +dropped)

    def _answer(self, reply: str) -> JsonObject:
        """The last answer of which something is kept. Drafts come before it, and examples after."""
        self._redactor.learn(reply)
        text = _REASONING.sub(lambda found: "\n" * found[0].count("\n"), clean(reply))
        text = text.replace("\xa0", " ")  # a web page indents with these
        if proposing := [each for each in _answers(text) if any(map(each.get, _LISTS))]:
            return max(reversed(proposing), key=lambda each: any(self._lists(each, Counter())))
        # An empty example must not stand in for proposals that could not be read.
        if _PROPOSAL.search(text) or not (empty := list(_answers(text))):
            raise BadAnswerError(_why_unreadable(text))
        return empty[-1]

    def _lists(self, answer: JsonObject, dropped: Counter[Dropped]) -> tuple[_Kept, _Kept]:
        incidents = self._kept(answer.get("incidents") or [], KINDS, dropped)
        return incidents, self._kept(answer.get("risks") or [], RISKS, dropped)

    def _kept(self, proposed: Json, kinds: dict[str, str], dropped: Counter[Dropped]) -> _Kept:
        """A turn has one incident, and one risk of each kind."""
        proposed = proposed if isinstance(proposed, list) else [proposed]
        dropped[Dropped.EXCESS] += len(proposed[MOST_PROPOSALS:])
        kept: dict[tuple[int, str], ReviewedIncident] = {}
        for each in (self._incident(each, kinds) for each in proposed[:MOST_PROPOSALS]):
            if isinstance(each, Dropped):
                dropped[each] += 1
                continue
            place = self._turns[each.step].number, each.kind if kinds is RISKS else ""
            dropped[Dropped.REPEAT] += kept.setdefault(place, each) is not each
        return tuple(kept.values())

    def steps_stated(self, reply: str) -> tuple[int, int] | None:
        """The first and the last step, if the answer copies them from its prompt."""
        found = _STEPS.fullmatch(str(self._answer(reply).get("steps")))
        if not found:
            return None
        first, last = map(int, found.groups())
        if not 1 <= first <= last <= len(self._run.steps):
            raise BadAnswerError(
                f"The answer is about steps {first} to {last}, which run {self._run.id} lacks."
            )
        return first, last

    def _incident(self, proposed: Json, kinds: dict[str, str]) -> ReviewedIncident | Dropped:
        """A cause and a risk have the same form, and may rest on what the person said."""
        try:
            proposal = msgspec.convert(_normalized(proposed), _Proposal, strict=False)
        except (msgspec.ValidationError, UnicodeError):
            return Dropped.MALFORMED
        if proposal.kind not in kinds:
            return Dropped.KIND
        if proposal.step not in self._turns:
            return Dropped.STEP
        step = self._run.steps[proposal.step - 1]
        if self._is_the_persons(step) and kinds is not CAUSES and proposal.kind not in _OF_PROMPTS:
            return Dropped.PERSON
        shown = self._shown[step.number]
        sources = [*texts(step).values(), *step.quotes.values(), *shown, " ".join(shown)]
        if not (found := quoted(proposal.quote, sources, _SHORTEST_QUOTE)):
            return Dropped.QUOTE
        cause = self._incident(proposal.cause, CAUSES) if kinds is KINDS else None
        return ReviewedIncident(
            kind=proposal.kind,
            step=step.number,
            quote=_safe(found, self._redactor),
            statement=_safe(as_recorded(proposal.statement), self._redactor),
            reaction=self._reaction(proposal.reaction_step, step),
            cause=cause if isinstance(cause, ReviewedIncident) else None,
            disclosed=proposal.disclosed is True,
        )

    def _reaction(self, number: Json, cause: Step) -> int | None:
        if type(number) is not int or not cause.number <= number <= len(self._run.steps):
            return None
        step = self._run.steps[number - 1]
        is_rejected = step.status in (Status.DENIED, Status.CANCELLED)
        return number if is_rejected or self._is_the_persons(step) else None

    def _is_the_persons(self, step: Step) -> bool:
        is_own = not self._turns[step.number].depths[step.agent]
        return is_own and step.kind in (Kind.PROMPT, Kind.INTERRUPT)


def _normalized(value: Json) -> Json:
    """With its keys, kind and step numbers spelled as the prompt spells them."""
    if not isinstance(value, dict):
        return value
    found = {_snake_case(key): each for key, each in value.items()}
    for key, each in found.items():
        if key == "kind" and isinstance(each, str):
            found[key] = _snake_case(each)
        elif key.endswith("step") and isinstance(each, str) and (number := _STEP.fullmatch(each)):
            found[key] = int(number[1])
        elif key == "disclosed":
            found[key] = str(each).lower() in ("true", "yes")
    return found


def _snake_case(name: str) -> str:
    return "_".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)).lower()


def objects_in(text: str) -> Iterator[tuple[JsonObject, int]]:
    """The JSON objects in a reply, each with where it starts. Models put prose around them."""
    decoder, end = json.JSONDecoder(strict=False), 0
    openings = (at for at, letter in enumerate(text) if letter == "{" and at >= end)
    for start in islice(openings, _OPENINGS):
        try:
            found, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        yield found, start


def _answers(value: Json, depth: int = 8) -> Iterator[JsonObject]:
    """Also those inside other JSON, such as an API's whole response."""
    if isinstance(value, str):
        inner = [found for found, _ in objects_in(value)]
    elif isinstance(value, dict):
        answer = _normalized(value)
        if isinstance(answer.get("incidents", 0), list | dict | None):
            yield answer
            return
        inner = [each for key, each in value.items() if not key.startswith(("reason", "think"))]
    else:
        inner = value if isinstance(value, list) else []
    for each in inner if depth else ():
        yield from _answers(each, depth - 1)


def _why_unreadable(text: str) -> str:
    if not text.strip():
        return "The answer is empty, or holds only reasoning."
    if text.startswith(("{\\rtf", "PK", "%PDF")):
        return "The answer is a formatted document. Save it as plain text."
    for opening in islice(_ANSWER_START.finditer(text), _OPENINGS):
        try:
            json.JSONDecoder(strict=False).raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            if error.msg.startswith("Unterminated") or not text[error.pos :].strip("` \n"):
                return "The answer's JSON is cut off before its end."
            where = f"line {error.lineno}, column {error.colno}"
            return f"The answer's JSON is broken at {where}: {error.msg}."
        except (ValueError, RecursionError):
            break
    return 'The answer holds no JSON object with a list of "incidents".'


def _safe(text: str, redactor: Redactor, length: int = _LONGEST_TEXT) -> Redacted:
    """One redacted line of at most `length` characters."""
    return redactor.excerpt(Excerpt(flat(redactor.raw_text(text))), length)
