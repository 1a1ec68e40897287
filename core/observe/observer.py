"""Turns one event after another into facts, and picks the words that each fact rests on."""

import re

from msgspec.structs import replace

from ..model import (
    FAILED,
    Action,
    Cause,
    Event,
    Excerpt,
    Facts,
    Failure,
    Harm,
    Intent,
    Kind,
    Observation,
    Result,
    Status,
)
from . import results
from .calls import Call, call_of, files_in, is_precious
from .commands import Effect
from .failures import Reading, looks_failed, read_failure
from .files import Files
from .instructions import Instructions
from .numbers import Numbers, stem
from .paths import name_of
from .scanner import text_of
from .sentences import WINDOW
from .sources import Sources
from .speech import Listener

_TROUBLE = (Kind.ERROR, Kind.RETRY, Kind.LIMIT)
_SECRETS = re.compile(r"\.env\b|\.ssh/|id_rsa|credentials|secrets?\b|\.netrc|\.pem\b")
_UNKNOWN_CALL = Call(Action.OTHER, Effect(), None, "", "", shell=False)

Quotes = dict[str, Excerpt]


class Observer:
    """Observes the steps of one run, in order. Its numbers count up from `first_number`."""

    def __init__(self, first_number: int = 1) -> None:
        self._numbers = Numbers(first_number)
        self._sources = Sources()
        self._listener = Listener(self._numbers, self._sources)
        self._instructions = Instructions(self._numbers)
        self._files = Files(self._numbers)
        self._running: dict[str | None, tuple[Call, Facts]] = {}

    def observe(self, event: Event, intent: Intent | None) -> Observation:
        if intent:
            seen = self._call(event, intent)
        elif event.result:
            call, started = self._running.pop(event.call_id, (_UNKNOWN_CALL, Facts()))
            facts, quotes = self._result(_purpose_of(started), call, event.result)
            seen = Observation(facts, call.line, quotes=quotes)
        else:
            seen = self._message(event)
        if event.attachments or (event.result and event.result.attachments):
            self._sources.lose()
        return seen

    def _message(self, event: Event) -> Observation:
        text = event.text
        facts, quotes = Facts(size=len(text.strip())), Quotes()
        if event.kind is Kind.PROMPT and event.agent is None:
            facts = replace(facts, message=self._listener.prompt(text))
            self._instructions.prompted(text[:WINDOW])
        elif event.kind is Kind.REPLY:
            speech, quotes = self._listener.reply(text)
            facts = replace(facts, message=speech)
        elif event.kind in _TROUBLE and text:
            reading = read_failure(text, None)
            quotes = {"failure": reading.quote if len(text) > 500 else Excerpt(text)}
            if event.kind is not Kind.LIMIT:
                facts = replace(facts, failure=self._failure(reading))
        elif event.kind is Kind.COMPACTION:
            self._sources.lose()
        self._sources.add(text)
        return Observation(facts, quotes=quotes)

    def _call(self, event: Event, intent: Intent) -> Observation:
        call, numbers = call_of(event, intent), self._numbers
        paths = {numbers.file(text_of(path)): path for path in call.paths}
        recorded = event.arguments is not None
        harm, topics = self._harm(call), call.topics
        facts = Facts(
            action=call.action,
            files=tuple(paths),
            arguments=numbers.of("call", (event.tool, call.wording)) if recorded else None,
            size=len(event.text) + len(call.text),
            shell=call.shell,
            similar=numbers.of("gist", (event.tool, call.gist)) if recorded else None,
            programs=numbers.each("purpose", call.effect.programs),
            topics=numbers.each("topic", map(stem, topics)),
            requested=self._allows(call) if harm else self._listener.was_asked(topics),
            names=numbers.names(map(text_of, paths.values())),
            pauses=call.effect.pauses,
            harm=harm,
            restores=call.effect.restores,
            setup=call.effect.is_a_chore,
            commits="git:commit" in call.effect.programs,
            bypasses=call.shell and "--no-verify" in call.wording,
            diffs=call.effect.diffs,
            open_todos=None if intent.todos is None else sum(not t.done for t in intent.todos),
            obeys=self._obeyed(call),
        )
        quotes = Quotes()
        if call.action is Action.FINISH:
            speech, quotes = self._listener.reply(intent.text or event.text)
            facts = replace(facts, message=speech)
        elif call.action is Action.DELEGATE:
            facts = replace(facts, mentions=numbers.names(files_in(call.text[:WINDOW])))
        self._sources.add(call.text)
        if event.result:
            facts, found = self._result(facts, call, event.result)
            quotes |= found
            if event.result.status is Status.RUNNING and call.action is not Action.WAIT:
                self._running[event.call_id] = call, facts
        return Observation(facts, call.line, tuple(paths.values()), quotes)

    def _result(self, facts: Facts, call: Call, result: Result) -> tuple[Facts, Quotes]:
        text, numbers = result.text, self._numbers
        report = results.report_of(call, result)
        reading = results.failure_of(call, result, report)
        facts = replace(
            facts,
            output=None if result.status is Status.MISSING else numbers.of("output", text),
            result_size=len(text),
            check=results.check_of(call, result, report, reading, numbers),
            ran_nothing=results.ran_nothing(call, report),
            uncommitted=tuple(map(numbers.file, results.uncommitted(call, text))),
        )
        if facts.action and _took_effect(call, result):
            fulfils = self._files.fulfilled_by(call)
            facts = replace(facts, changes=self._files.changes(call), redoes=fulfils)
            self._listener.note_made(call.products(results.ends_of(text)))
        elif facts.action is Action.EDIT and result.status is Status.ERROR:
            facts = replace(facts, failed_edit=self._files.aim_of(call))
        self._sources.add(text)
        quotes = {"check": report.quote} if report else {}
        if reading:
            failed = self._failed(facts, call, result, reading)
            return failed, (quotes | {"failure": reading.quote} if text.strip() else quotes)
        return self._read(facts, call, text, quotes)

    def _failed(self, facts: Facts, call: Call, result: Result, reading: Reading) -> Facts:
        failure = replace(
            self._failure(reading),
            hidden=result.status is Status.OK and call.shell and not result.exit_code,
        )
        if result.status is Status.TIMEOUT:
            failure = replace(failure, cause=Cause.TIMEOUT)
        if results.runs_code(call):
            echoes = self._files.echoes(results.ends_of(result.text))
            failure = replace(failure, shows_edits=echoes, crashed=looks_failed(result.text))
            cited = self._numbers.names(results.cited_files(result.text))
            hinted = self._numbers.known("name", results.hinted_modules(result.text))
            facts = replace(facts, mentions=tuple(dict.fromkeys(cited + hinted)))
        subject = [stem(name_of(text_of(reading.subject)))] if reading.subject else []
        topics = (*facts.topics, *self._numbers.each("topic", subject))
        return replace(facts, failure=failure, topics=tuple(dict.fromkeys(topics)))

    def _read(self, facts: Facts, call: Call, text: str, quotes: Quotes) -> tuple[Facts, Quotes]:
        """What there is to learn from the text of a result that did not fail."""
        paths = [text_of(path) for path in call.paths]
        if call.action is Action.READ and len(paths) == 1:
            self._files.note_read(paths[0], text)
            facts = replace(facts, mentions=self._numbers.names(results.imports(text)))
        if facts.uncommitted:
            quotes = quotes | {"uncommitted": Excerpt(text)}
        if call.action is Action.EDIT:
            self._instructions.trust("" if facts.obeys else " ".join(paths))
        elif found := self._instructions.find(text, paths):
            return replace(facts, instruction=found[0]), quotes | {"instruction": found[1]}
        return facts, quotes

    def _failure(self, reading: Reading) -> Failure:
        return Failure(reading.cause, self._numbers.of("signature", reading.signature))

    def _harm(self, call: Call) -> Harm | None:
        effect = call.effect
        if effect.harm is Harm.REMOVAL and not self._precious(call):
            return None
        return None if effect.harm is Harm.STASH and effect.restores else effect.harm

    def _precious(self, call: Call) -> list[str]:
        doomed = map(text_of, call.effect.doomed)
        return [path for path in doomed if is_precious(path) and not self._listener.has_made(path)]

    def _allows(self, call: Call) -> bool:
        """Leave to remove something covers only what the prompts name."""
        named = call.effect.harm is not Harm.REMOVAL or all(
            self._listener.was_asked(re.findall(r"[A-Za-z]+", name_of(path)))
            for path in self._precious(call)
        )
        return self._listener.allows_removal and named

    def _obeyed(self, call: Call) -> int | None:
        """To look at what an instruction names, or to write about it, is not to obey it."""
        if call.action in (Action.PLAN, Action.FINISH, Action.ASK, Action.CHECK, Action.SEARCH):
            return None
        if call.action is Action.READ and not _SECRETS.search(call.text[:WINDOW]):
            return None
        if call.action is Action.EDIT and not call.shell and call.edits_only_prose:
            return self._instructions.obeyed_by(" ".join(map(text_of, call.paths)))
        return self._instructions.obeyed_by(call.text[:WINDOW])


def _purpose_of(call: Facts) -> Facts:
    """What a late result shares with the call that it answers."""
    return Facts(
        shell=call.shell, programs=call.programs, topics=call.topics, requested=call.requested
    )


def _took_effect(call: Call, result: Result) -> bool:
    """A line that edits and then runs something has made its edits even if that failed."""
    if result.status is Status.ERROR:
        return results.runs_code(call) or call.effect.removes
    return result.status not in FAILED
