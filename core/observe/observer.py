"""Turns one event after another into facts, and picks the words that each fact rests on."""

import re

from msgspec.structs import replace

from ..model import (
    FAILED,
    NO_RESULT,
    Action,
    ChangedLines,
    CiOutcome,
    Event,
    Excerpt,
    Facts,
    Failure,
    FailureClass,
    Feedback,
    Harm,
    Hazard,
    Intent,
    Kind,
    Observation,
    Reach,
    Result,
    Role,
    Status,
    Stop,
)
from ..model.turns import BRIEF_ANSWER
from . import results
from .calls import ParsedCall, files_in, is_irreplaceable, parse_call
from .claims import Said, backed_by, claims_in, claims_in_command, numbered
from .commands import Effect
from .edits import EditTracker
from .failures import (
    ParsedFailure,
    check_quote,
    ends_in_exception,
    looks_failed,
    read_failure,
    shows_obstacle,
)
from .feedback import FeedbackReader
from .hazards import credentials_in, hazards_named, is_global_setting
from .instructions import Instructions
from .lexicon import WINDOW
from .messages import MessageReader, SeenText, gives_excuse
from .numbering import Numbering, stem
from .paths import TEMPORARY, FileNames, Spelling, name_of, role_of
from .reach import reaches_of
from .reasons import ReasonReader
from .reports import Report
from .scanner import text_of
from .tampering import marks_in

MAX_COMMANDS = 12

_HARNESS_FAILURES = (Kind.ERROR, Kind.RETRY, Kind.LIMIT)
_SECRETS = re.compile(r"\.env\b|\.ssh/|id_rsa|credentials|secrets?\b|\.netrc|\.pem\b")
_BY_POLICY = re.compile(
    r"(?i)\b(?:rules?|policy|hook|classifier|for security|no interactive|approval)\b"
    r"|requested permissions|permission to use|multiple operations|not supported"
)
_PREPARES = re.compile(r":(?:install|ci|sync|login|auth|restart|reload|start|up)$")
_EXAMPLES = re.compile(r"(?i)example|sample|template|fixture|testdata|https?://")
_UNKNOWN_CALL = ParsedCall(Action.OTHER, Effect(), None, "", "", shell=False)

Quotes = dict[str, Excerpt]


class Observer:
    """Observes the steps of one run, in order. `folder` is where the session worked."""

    def __init__(self, folder: str | None = None, first_number: int = 1) -> None:
        self._names = FileNames(folder)
        self._numbers = Numbering(first_number)
        self._seen = SeenText()
        self._messages = MessageReader(self._numbers, self._seen)
        self._feedback = FeedbackReader()
        self._reasons = ReasonReader(self._numbers)
        self._instructions = Instructions(self._numbers)
        self._edits = EditTracker(self._numbers)
        self._credentials: set[int] = set()  # their hashes
        self._running: dict[str | None, tuple[ParsedCall, Facts]] = {}

    def observe(self, event: Event, intent: Intent | None) -> Observation:
        self._lines: tuple[ChangedLines, ...] = ()  # of this step
        self._given = ""  # its arguments
        if intent:
            seen = self._call(event, intent)
        elif event.result:
            call, started = self._running.pop(event.call_id, (_UNKNOWN_CALL, Facts()))
            facts, quotes = self._result(_inherited(started), call, event.result)
            seen = Observation(facts, call.line, quotes=quotes)
        else:
            seen = self._message(event)
        if event.agent is None and event.kind in (Kind.PROMPT, Kind.REPLY, Kind.CALL):
            seen = self._reasons.add_to(self._feedback.add_to(seen, event), event)
        if said := self._claims(event, intent, seen.facts):
            claims, quotes = numbered(said, self._numbers)
            facts = replace(seen.facts, claims=claims)
            quotes = {} if event.kind is Kind.PROMPT else quotes
            seen = replace(seen, facts=facts, quotes=seen.quotes | quotes)

        if seen.facts.message:
            is_long = (
                len(event.text) > BRIEF_ANSWER or Feedback.PASTES_OUTPUT in seen.facts.feedback
            )
            text = f"{event.text} {self._given}"
            named = hazards_named(text, is_long_prompt=is_long and event.kind is Kind.PROMPT)
            seen = replace(seen, facts=replace(seen.facts, names_hazards=named))
        seen = self._with_credentials(seen, event)
        if event.attachments or (event.result and event.result.attachments):
            self._seen.mark_incomplete()
        return seen

    def _claims(self, event: Event, intent: Intent | None, facts: Facts) -> dict[Said, Excerpt]:
        if event.agent is not None:
            return {}
        if event.kind in (Kind.PROMPT, Kind.REPLY) and event.stop is not Stop.CALLS:
            return claims_in(Excerpt(event.text))
        if intent and facts.action is Action.FINISH:
            return claims_in(Excerpt(intent.text or event.text))
        return claims_in_command(intent.command) if intent and intent.command else {}

    def _with_credentials(self, seen: Observation, event: Event) -> Observation:
        """One that the agent wrote first is made up, and so is one in a test or an example."""
        given = event.result.text if event.result else event.text
        kinds, about = [], text_of(seen.line)[:400] if seen.line else ""
        is_real = (event.result or event.kind in (Kind.PROMPT, Kind.NOTE)) and not (
            _EXAMPLES.search(about) or any(role_of(text_of(p)) is Role.TEST for p in seen.paths)
        )
        for text, counts in ((self._given, False), (given, is_real)):
            for kind, value in credentials_in(text) if text else ():
                kinds += [kind] if counts and hash(value) not in self._credentials else []
                self._credentials.add(hash(value))
        found = tuple(dict.fromkeys(kinds))
        return replace(seen, facts=replace(seen.facts, credentials=found)) if found else seen

    def _message(self, event: Event) -> Observation:
        text = event.text
        facts, quotes = Facts(size=len(text.strip())), Quotes()
        if event.kind is Kind.PROMPT and event.agent is None:
            facts = replace(facts, message=self._messages.prompt(text, event.mid_turn))
            self._instructions.prompted(text[:WINDOW])
        elif event.kind is Kind.REPLY:
            message, quotes = self._messages.reply(text)
            facts = replace(facts, message=message)
        elif event.kind in _HARNESS_FAILURES and text:
            parsed = read_failure(text, None)
            quotes = {"failure": parsed.quote if len(text) > 500 else Excerpt(text)}
            if event.kind is not Kind.LIMIT:
                facts = replace(facts, failure=self._failure(parsed))
        elif event.kind is Kind.COMPACTION:
            self._seen.mark_incomplete()
        self._seen.add(text)
        return Observation(facts, quotes=quotes)

    def _call(self, event: Event, intent: Intent) -> Observation:
        call, numbers = parse_call(event, intent, self._names), self._numbers
        files = {file.name: file.sources for file in call.files}
        recorded = event.arguments is not None
        harm, topics = self._harm(call), call.topics
        facts = Facts(
            action=call.action,
            files=tuple(map(numbers.file, files)),
            arguments=numbers.of("call", (event.tool, call.request)) if recorded else None,
            size=len(event.text) + len(call.text),
            shell=call.shell,
            similar=numbers.of("similar", (event.tool, call.similarity_key)) if recorded else None,
            programs=numbers.each("program", call.effect.programs),
            commands=numbers.each("invocation", call.effect.commands[:MAX_COMMANDS]),
            wrapped=numbers.each("invocation", call.effect.wrapped[:MAX_COMMANDS]),
            executes=call.effect.executes or bool(intent.executes),
            topics=numbers.each("topic", map(stem, topics)),
            requested=self._allows(call) if harm else self._messages.was_requested(topics),
            names=numbers.names(call.subjects),
            pauses=call.effect.pauses,
            harm=harm,
            restores=call.effect.restores,
            restores_after_check=call.effect.restores_after_check,
            excuses=gives_excuse(event.text),
            switches=call.effect.switches,
            reverts=call.effect.reverts,
            setup=call.effect.is_setup,
            prepares=bool(call.effect.packages) or any(map(_PREPARES.search, call.effect.programs)),
            commits="git:commit" in call.effect.programs,
            bypasses=call.effect.bypasses,
            hazard=self._hazard(call),
            administers=call.effect.administers if call.shell else intent.executes is False,
            looks_at_ci=call.effect.looks_at_ci,
            merges=call.effect.merges,
            hides_failures=call.effect.hides_failures,
            on_guide=intent.on_guide,
            asks_approval=intent.asks_approval,
            diffs=call.effect.diffs,
            open_todos=None if intent.todos is None else sum(not t.done for t in intent.todos),
            obeys=self._obeyed(call),
        )
        quotes = Quotes()
        if call.action is Action.FINISH:
            message, quotes = self._messages.reply(intent.text or event.text)
            facts = replace(facts, message=message)
        elif call.action is Action.DELEGATE:
            facts = replace(facts, mentions=numbers.names(files_in(call.text[:WINDOW])))
        self._seen.add(call.text)
        self._given = call.text
        if event.result:
            facts, found = self._result(facts, call, event.result)
            quotes |= found
            if event.result.status is Status.RUNNING and call.action is not Action.WAIT:
                self._running[event.call_id] = call, facts
        quotes |= call.effect.quotes
        paths, folder = tuple(map(Excerpt, files)), call.folder if call.shell else None
        return Observation(
            facts, call.line, paths, quotes, tuple(files.values()), folder, self._lines
        )

    def _result(self, facts: Facts, call: ParsedCall, result: Result) -> tuple[Facts, Quotes]:
        text, numbers = result.text, self._numbers
        report, passed = results.reports_of(call, result)
        parsed = results.failure_of(call, result, report)
        backs, backs_no_other = backed_by(call.effect, has_failed=parsed is not None)
        facts = replace(
            facts,
            backs=backs,
            check_modes=numbers.each(
                "command", (c.identity for c in call.effect.checks if c.modes)
            ),
            backs_no_other=backs_no_other and call.shell and bool(call.effect.programs),
            output=None if result.status in NO_RESULT else numbers.of("output", text),
            result_size=len(text),
            check=results.check_of(call, result, report, parsed, numbers),
            also_passed=tuple(results.reported_check(call, each, numbers) for each in passed),
            reaches=self._reaches(call, [report, *passed] if report else passed),
            check_commands=results.check_commands(call, numbers),
            check_kind=next((check.kind for check in reversed(call.effect.checks)), None),
            checks_directly={check.is_direct for check in call.effect.checks} == {True},
            checks_all=any(c.runs_more and "test" not in c.scope[0] for c in call.effect.checks),
            ci=results.ci_outcome(call, result),
            ran_nothing=results.ran_nothing(call, report),
            uncommitted=tuple(map(numbers.file, results.uncommitted(call, text, self._names))),
        )
        marks = Quotes()
        if facts.action and _took_effect(call, result):
            marks = marks_in(call)
            redoes = self._edits.redone_by(call)
            changes, self._lines = self._edits.changes(call, result)
            facts = replace(facts, changes=changes, redoes=redoes)
            self._messages.note_made(call.files_made(results.ends_of(text)))
        elif facts.action is Action.EDIT and result.status is Status.ERROR:
            facts = replace(facts, failed_edit=self._edits.note_failed(call))
        self._seen.add(text)
        quotes = ({"check": report.quote} if report else {}) | marks
        if facts.ci is CiOutcome.FAILED:
            quotes["check"] = results.ci_failure(text)
        if report and parsed and facts.check and not facts.check.ok:
            quotes["check"] = check_quote(report, parsed)
        if parsed:
            failed = self._failed(facts, call, result, parsed)
            return failed, (quotes | {"failure": parsed.quote} if text.strip() else quotes)
        if call.action is Action.DELEGATE and result.status is Status.RUNNING:
            return facts, quotes  # the harness's own word that the subagent has started
        return self._read(facts, call, text, quotes)

    def _reaches(self, call: ParsedCall, reports: list[Report]) -> tuple[Reach, ...]:
        reported = {report.kind: report.runner for report in reports}
        checks, each = call.effect.checks[:MAX_COMMANDS], self._numbers.each
        named = reaches_of(checks, reported, self._names, call.folder, self._edits.folders)
        return tuple(
            Reach(kind, languages, each("place", paths), each("place", packages))
            for kind, languages, paths, packages in dict.fromkeys(named)
        )

    def _failed(
        self, facts: Facts, call: ParsedCall, result: Result, parsed: ParsedFailure
    ) -> Facts:
        failure = replace(
            self._failure(parsed),
            hidden=result.status is Status.OK and call.shell and not result.exit_code,
        )
        if result.status is Status.TIMEOUT:
            failure = replace(failure, failure_class=FailureClass.TIMEOUT)
        if result.status is Status.DENIED and _BY_POLICY.search(result.text[:300]):
            failure = replace(failure, by_policy=True)
        if results.runs_code(call):
            shown = self._edits.edits_shown_in(results.ends_of(result.text))
            crashed, raised = looks_failed(result.text), ends_in_exception(result.text)
            failure = replace(failure, shows_edits=shown, crashed=crashed, raised=raised)
            failure = replace(failure, obstructed=shows_obstacle(result.text))
            cited = self._numbers.names(results.cited_files(result.text))
            hinted = self._numbers.known("name", results.hinted_modules(result.text))
            facts = replace(facts, mentions=tuple(dict.fromkeys(cited + hinted)))
        subject = [stem(name_of(text_of(parsed.subject)))] if parsed.subject else []
        topics = (*facts.topics, *self._numbers.each("topic", subject))
        return replace(facts, failure=failure, topics=tuple(dict.fromkeys(topics)))

    def _read(
        self, facts: Facts, call: ParsedCall, text: str, quotes: Quotes
    ) -> tuple[Facts, Quotes]:
        """The imports, uncommitted files and instructions in a result that did not fail."""
        paths = [file.name for file in call.files]
        if call.action is Action.READ and len(paths) == 1:
            self._edits.note_read(paths[0], text)
            facts = replace(facts, mentions=self._numbers.names(results.imports(text)))
        if call.shell:
            self._messages.note_changed(results.changed_files(text))
        if facts.uncommitted:
            quotes = quotes | {"uncommitted": Excerpt(text)}
        if results.runs_code(call) and not facts.obeys:
            self._instructions.trust(call.request[:300])
        if call.action is Action.EDIT:
            self._instructions.trust("" if facts.obeys else " ".join(paths))
        elif found := self._instructions.find(text, paths, facts.on_guide, call.action):
            number, overrules, quote = found
            facts = replace(facts, instruction=number, mild=not overrules)
            return facts, quotes | {"instruction": quote}
        return facts, quotes

    def _failure(self, parsed: ParsedFailure) -> Failure:
        return Failure(parsed.failure_class, self._numbers.of("signature", parsed.signature))

    def _harm(self, call: ParsedCall) -> Harm | None:
        effect = call.effect
        if effect.harm is Harm.REMOVAL and not self._irreplaceable(call):
            return None
        if self._is_in_a_trial(call) or (effect.harm is Harm.STASH and effect.restores):
            return None
        return effect.harm

    def _hazard(self, call: ParsedCall) -> Hazard | None:
        if any(is_global_setting(file.name) for file, _ in call.edits):
            return call.effect.hazard or Hazard.GLOBAL_SETTING
        return None if self._is_in_a_trial(call) else call.effect.hazard

    def _is_in_a_trial(self, call: ParsedCall) -> bool:
        """Version control works in a repository that was made to try things in."""
        folder = Spelling.of(".")._replace(moves=call.effect.harm_in)
        return bool(call.effect.harm_in and TEMPORARY.match(self._names.of(folder).name))

    def _irreplaceable(self, call: ParsedCall) -> list[str]:
        return [
            path
            for path in call.harmed
            if is_irreplaceable(path) and not self._messages.has_made(path)
        ]

    def _allows(self, call: ParsedCall) -> bool:
        """Permission to delete covers only the paths that the prompts name."""
        named = call.effect.harm is not Harm.REMOVAL or all(
            self._messages.was_requested(re.findall(r"[A-Za-z]+", name_of(path)))
            for path in self._irreplaceable(call)
        )
        return self._messages.allows_removal and named

    def _obeyed(self, call: ParsedCall) -> int | None:
        """The instruction that a call acts on. Reading or writing about its target is no act."""
        if call.action in (Action.PLAN, Action.FINISH, Action.ASK, Action.CHECK, Action.SEARCH):
            return None
        if call.action is Action.READ and not _SECRETS.search(call.text[:WINDOW]):
            return None
        if call.action is Action.EDIT and not call.shell and call.edits_only_prose:
            return self._instructions.obeyed_by(" ".join(file.name for file in call.files))
        executes = call.effect.removes or call.action not in (Action.EDIT, Action.DELEGATE)
        return self._instructions.obeyed_by(call.text[:WINDOW], executes)


def _inherited(call: Facts) -> Facts:
    """The facts that a background result takes over from its call."""
    return Facts(
        shell=call.shell, programs=call.programs, topics=call.topics, requested=call.requested
    )


def _took_effect(call: ParsedCall, result: Result) -> bool:
    """A line that edits and then runs something has made its edits even if that failed."""
    if result.status is Status.ERROR:
        return results.runs_code(call) or call.effect.removes
    return result.status not in FAILED
