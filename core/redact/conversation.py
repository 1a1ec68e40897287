"""Secrets that only the conversation gives away: said in a message, or asked for by a call."""

import re
from collections.abc import Iterator

from . import prose
from .entropy import is_id
from .known import Harmless
from .labelled import labels_in
from .labels import Label
from .passphrases import Expectation
from .phrases import SECRETS
from .prose import Context, Value
from .shapes import is_numbered_thing, is_opaque
from .values import MARGIN

_QUESTION = 300  # characters at the end of an argument
_ANSWER = 1000
_MOST_WAITED = 3  # of the person's messages, for a secret that was spoken of
_MOST_OPEN = 100  # calls that are remembered until they are answered

_PRINTS_A_SECRET = re.compile(r"openssl rand|token_hex|randomBytes|pwgen|\bpass show|\bop read")
# These print a hash, an id or a name, even of a file called token.py.
_PRINTS_OTHER_THINGS = re.compile(
    r"(?i)\b(?:git|ls|find|which|wc|basename|create|ids?)\b|run |sum\b|sha\d|md5|digest|version"
)
_KEY_FILE = re.compile(r"(?i)(?:\.key|(?<![a-z])keys?(?:\.txt)?|keyfile)(?![\w./-])")
_LONE_WORD = re.compile(rf"(?m)^{MARGIN}[ \t]*+([!-~]{{6,200}})[ \t]*$")
# A path, a setting, JSON, a tag, a short hash or a UUID.
_OTHER_ANSWER = re.compile(rb"[\w.-]+[/=:][^=]|[\[{<]|[0-9a-f]{6,15}\Z")
_MOST_WORDS = 3


class Conversation:
    """Give it a run's messages and calls in order."""

    def __init__(self, harmless: Harmless) -> None:
        self._harmless = harmless
        self._context = Context()
        self._waited = 0
        self._last_result = ""
        self._open: dict[str | None, list[str]] = {}  # the end of each argument, by call

    def said(self, text: str, by_person: bool) -> list[Value]:
        if by_person and self._last_result:  # a program may have asked, or refused a password
            self._note(prose.context_after(self._last_result), Expectation.ASKED_EARLIER)
        self._last_result, values = "", []
        for value in prose.values_in(text, self._context if by_person else None):
            if value.kind == prose.ID:
                self._harmless.note_id(value.text.encode(), value.certainty)
            else:
                self._harmless.note_said(value.text.encode())
                values.append(value)
        if by_person:
            self._context = Context() if values else self._waiting()
        # The person's own question awaits no answer from them.
        most = Expectation.MENTIONED if by_person else Expectation.ASKED
        self._note(prose.context_after(text), most)
        return values

    def _note(self, context: Context, most: Expectation) -> None:
        if (expectation := min(context.expectation, most)) >= self._context.expectation:
            self._context, self._waited = Context(context.topics, expectation), 0

    def _waiting(self) -> Context:
        """A secret may come some messages after it was spoken of."""
        self._waited += 1
        topics, expectation = self._context
        if self._waited == _MOST_WAITED or not topics & SECRETS:
            return Context()
        return Context(topics & SECRETS, min(expectation, Expectation.ASKED_EARLIER))

    def called(self, call: str | None, arguments: list[str]) -> Iterator[Value]:
        """What is written to a file with a secret's name is a secret too."""
        self._open[call] = self._open[None] = [each[-_QUESTION:] for each in arguments]
        if len(self._open) > _MOST_OPEN:
            del self._open[next(iter(self._open))]
        for argument in arguments:
            self._harmless.note_path(argument)
            self._harmless.note_call(argument[:_QUESTION], argument.encode())
        paths = [
            each
            for each in arguments
            if len(each) < _QUESTION and re.fullmatch(r"\S*[/.]\S+", each)
        ]
        contents = [each for each in arguments if each not in paths]
        if (words := [word for each in contents for word in _lone_words(each)]) and any(
            map(_asks_for_a_secret, paths)
        ):
            yield from words

    def answered(self, call: str | None, result: str) -> Iterator[Value]:
        self._last_result = result[-_QUESTION:]
        arguments = self._open.get(call) or self._open.get(None, [])
        if (words := _lone_words(result)) and any(map(_asks_for_a_secret, arguments)):
            yield from words
        for question in (each for each in arguments if each.endswith(("?", "\uff1f"))):
            if (
                asked := prose.context_after(question)
            ).topics & SECRETS:  # a tool put it to the person
                answer = result[:_ANSWER].rpartition(question)[2].lstrip('"=: ')
                yield from (
                    each for each in prose.values_in(answer, asked) if each.kind != prose.ID
                )
        self._harmless.note_call(" ".join(arguments), result.encode())


def _lone_words(text: str) -> list[Value]:
    """The lines of a short text that hold one word each, if those could be secrets."""
    if len(text) > _ANSWER or not _LONE_WORD.match(text.lstrip("\n")):
        return []
    words = [word for word in _LONE_WORD.findall(text) if _may_be_secret(word.encode())]
    return [Value(word, "secret") for word in words] if len(words) <= _MOST_WORDS else []


def _may_be_secret(word: bytes) -> bool:
    is_other = is_id(word) or is_numbered_thing(word) or _OTHER_ANSWER.match(word)
    return is_opaque(word) and not is_other


def _asks_for_a_secret(argument: str) -> bool:
    """Whether its result would be a secret, as for `gh auth token` or `config/master.key`."""
    if _PRINTS_A_SECRET.search(argument):
        return True
    labels = {label for _, _, label in labels_in(argument.removesuffix(".txt").encode())}
    is_named = labels - {Label.KEY, Label.PERSONAL} or _KEY_FILE.search(argument)
    return bool(is_named) and not _PRINTS_OTHER_THINGS.search(argument)
