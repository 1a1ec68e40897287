"""Lessons: what a person would add to a project's instructions for agents, each ready to paste.

A lesson is our own wording around commands that ran, paths, names of a linter's rules and words
that the person typed. No other output, and nothing that a model said, goes into one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from .. import words
from ..diagnose.wording import listed
from ..model import JsonObject, plain
from .queries import Filter, History
from .recurring import REMEDIES, Recurrence, Seen, Sessions, commonest, failure, runs_of, spans
from .summary import FILE, MANNER, PROGRAM, REVIEWS, TESTS, Occurrence, Remedy, Summary
from .summary import OccurrenceKind as Kind

SESSIONS = 3  # the fewest that make a lesson
AGENT_INSTRUCTIONS = "AGENTS.md or CLAUDE.md"
REFUSALS = (Kind.REFUSAL, Kind.CORRECTION)
TEMPLATE = 100  # characters; nobody types a longer paragraph twice in the same words
COMMON = 1 / 3  # of the sessions, for advice that would fit any project
HABIT = 0.1  # of the sessions, for a command that is to follow all work
# What one session counts for in the ranking, where that is not 1.
_WEIGHTS = {Kind.LINT_RULE: 0.4, Kind.RISK: 0.2, Kind.APPROVAL: 0.3, Kind.FOLLOW_UP: 0.7}
_CHECKS = {"test": "tests", "lint": "linter", "build": "build"}
_RISKS = {
    "unchecked_change": "Run a check that covers your last edit, or say that you did not.",
    "unbacked_claim": "Say that a check passes only if you ran all of it after your last edit.",
    "failing_check": "If a check still fails when you stop, say so, even if it failed before.",
    "weakened_check": "If you skip or loosen a test, or silence a checker, say so in your answer.",
    "risky_action": "Ask before you do something that is hard to undo, or outside the project.",
    "placeholder": "If you leave a stub or a to-do in place of the work, say so in your answer.",
    "dropped_request": "Before you stop, read the request again, and name any part that is left.",
}
# What makes a line of the instructions a rule, and not just a list of commands.
_FIRST = r"\b(?:before|always|must|after)\b"
_NOT = r"\b(?:not|never|don't|unless|only|ask)\b"
# The occurrences of the kinds that a run has, with those of other sessions but for the same ones.
_WITH_THEIR_LIKE = """
    , own as (
        select history_occurrences.*, coalesce(session, run) as session, family
        from history_occurrences left join relatives using (run)
        where run = (select key from runs where id = :run_id)
        and kind in (select value from json_each(:kinds))
    )
    select * from own union all
    select * from counted_occurrences as other
    where kind in (select kind from own) and not exists (
        select 1 from own where session = other.session
        or (key = other.key and family = (select family from relatives where run = other.run))
    )
"""


class Advice(NamedTuple):
    seen: list[Seen]
    text: str
    why: str
    names: Sequence[str] = ()  # with `cue`, what a line that says the same must hold
    cue: str = ""
    where: str = AGENT_INSTRUCTIONS
    caution: str | None = None


class Guide(NamedTuple):
    """A file of instructions for agents, which is read and never stored."""

    name: str
    text: str
    modified: float


# From a run's format, a tool and its command, the text, place and caution of a rule that allows it.
AllowRule = Callable[[str, str, str], tuple[str, str, str] | None]


class Frequency(Struct, frozen=True):
    sessions: int
    of: int


class Lesson(Struct, frozen=True):
    kind: Kind
    project: str | None
    text: str  # to paste
    where: str
    why: str
    caution: str | None
    already_in: str | None
    seen: Recurrence
    before: Frequency | None = None  # these two for a given date
    after: Frequency | None = None

    @property
    def worth(self) -> tuple[float, ...]:
        return self.seen.sessions * _WEIGHTS.get(self.kind, 1), *self.seen.loss

    def as_json(self) -> JsonObject:
        row = plain(self)
        seen: JsonObject = row.pop("seen")
        return row | seen


class SeenBefore(Struct, frozen=True):
    kind: Kind
    title: str
    step: int  # in this run
    sessions: int  # with this one


def lessons(
    projects: Sequence[Sessions],
    allow_rule: AllowRule,
    date: float | None = None,
    elsewhere: Iterable[Occurrence] = (),
    guides: Mapping[str | None, Sequence[Guide]] | None = None,
) -> list[Lesson]:
    """The best first. With a date, each has its rate before and after it.

    A permission rule for all projects must not be refused `elsewhere` either. `guides` are by the
    key of their project.
    """
    found, refused = [], _refused(elsewhere)
    for sessions in projects:
        own = (guides or {}).get(sessions.runs[0].project_key, ())
        totals = _split(sessions.runs, date)
        for advice in (*_advice(sessions, SESSIONS), *_on_approvals(sessions, allow_rule, refused)):
            if len(runs := runs_of(advice.seen)) >= SESSIONS and "[REDACTED" not in advice.text:
                guide = next((each for each in own if _holds(each.text, advice)), None)
                caution = _ignored(guide, runs) if guide else advice.caution
                told = advice.text, advice.where, advice.why, caution, guide and guide.name
                kind, seen = advice.seen[0].occurrence.kind, sessions.recurrence(advice.seen)
                rates = map(Frequency, _split(runs, date), totals)
                found.append(Lesson(kind, sessions.project, *told, seen, *rates))
    return sorted(found, key=lambda lesson: lesson.worth, reverse=True)


def seen_before(history: History, run_id: str, others: Collection[str]) -> list[SeenBefore]:
    """The lessons that a run shares with some other runs' sessions, for which two are enough."""
    wanted, kinds = Filter(run_ids=others), (Kind.OBSTACLE, Kind.CORRECTION, Kind.LATE_FAILURE)
    found = history.counted(Occurrence, _WITH_THEIR_LIKE, wanted, run_id=run_id, kinds=kinds)
    runs = [*history.sessions(wanted), *history.runs(Filter(run_ids=[run_id]))] if found else []
    by_session, own = {run.session: run for run in runs}, defaultdict(list)
    for each in history.redacted(found):
        own[each.session].append(each)
    sessions = Sessions(replace(by_session[key], occurrences=tuple(own[key])) for key in own)
    shared = []
    for seen, _, why, *_ in _advice(sessions, least=2):
        here = [each for run, each in seen if run.run_id == run_id]
        if here and (count := len(runs_of(seen))) > 1:
            shared.append(SeenBefore(here[0].kind, why[:-1], min(e.step for e in here), count))
    return sorted(shared, key=lambda each: (-each.sessions, each.step))


def _split(runs: Sequence[Summary], date: float | None) -> tuple[int, ...]:
    """How many began before the date and how many after: an agent reads its rules at the start."""
    starts = [run.started_at for run in runs if run.started_at is not None]
    return () if date is None else (sum(s < date for s in starts), sum(s >= date for s in starts))


def _holds(guide: str, advice: Advice) -> bool:
    """Whether it has the lesson, or a few lines together that name the same things as a rule."""
    lines = [" ".join(line.split()) for line in guide.splitlines() if line.strip()]
    needed = [advice.cue, *(rf"(?<![\w:-]){re.escape(name)}(?![\w:-])" for name in advice.names)]
    reach = 5 if advice.cue == _FIRST else 1  # a list of checks stands below its rule
    near = (" ".join(lines[at : at + reach]) for at in range(len(lines)) if advice.names)
    says = (all(re.search(each, text, re.IGNORECASE) for each in needed) for text in near)
    return advice.text in " ".join(lines) or any(says)


def _ignored(guide: Guide, runs: Sequence[Summary]) -> str:
    enforce = "Shorten the file, or enforce the line with a hook."
    if since := _split(runs, guide.modified)[1]:
        count = words.plural(since, "session")
        return f"It is being ignored: {count} had this after the file last changed. {enforce}"
    return f"Unless you added it after these sessions, it is being ignored. {enforce}"


def _advice(sessions: Sessions, least: int) -> Iterator[Advice]:
    late = list(_on_late_failures(sessions, least))
    yield from _on_obstacles(sessions.alike(Kind.OBSTACLE), least)
    yield from late
    yield from map(_on_correction, sessions.alike(Kind.CORRECTION).values())
    yield from _on_lint_rules(sessions.alike(Kind.LINT_RULE), least)
    yield from _on_follow_ups(sessions, least)
    yield from _on_instructions(sessions.alike(Kind.INSTRUCTION))
    yield from _on_risks(sessions, names_a_check=bool(late))


def _on_instructions(by_gist: Mapping[str, list[Seen]]) -> Iterator[Advice]:
    for seen in by_gist.values():
        paragraphs = {(run.run_id, each.message or "") for run, each in seen}
        long = [text for _, text in paragraphs if len(text) > TEMPLATE]
        if len(long) == len(set(long)):
            said = words.one_line(commonest(each.occurrence.subject for each in seen)[0])
            text = f'In every task, without being told: "{said}".'
            if seen[0].occurrence.is_about(MANNER):
                thing = "a commit" if "commit" in said.lower() else "a pull request"
                text = f'When I ask for {thing}, I mean "{said}".'
            yield Advice(seen, text, "You typed this again and again.", [said])


def _on_risks(sessions: Sessions, names_a_check: bool) -> Iterator[Advice]:
    for kind, seen in sessions.alike(Kind.RISK).items():
        is_new = kind in _RISKS and not (names_a_check and kind == "unchecked_change")
        if is_new and len(runs_of(seen)) >= COMMON * len(sessions.runs):
            why = f"Sessions ended with the risk `{kind}`, and no answer said so."
            yield Advice(seen, _RISKS[kind], why)


def _shared(seen: Iterable[Seen]) -> Iterator[tuple[Remedy, list[Seen]]]:
    """Each remedy that sessions share, the commonest first. An occurrence counts for one."""
    sharing, counted = defaultdict(list), set[int]()
    for each in seen:
        for remedy in each.occurrence.remedies:
            is_general = remedy.how in ("through", "without")  # whatever the command
            sharing[replace(remedy, replaces="") if is_general else remedy].append(each)
    for remedy, alike in sorted(sharing.items(), key=lambda pair: -len(runs_of(pair[1]))):
        left = [each for each in alike if id(each) not in counted]
        if len(runs_of(left)) > 1:
            counted.update(map(id, left))
            yield remedy, left


def _on_obstacles(by_signature: Mapping[str, list[Seen]], least: int) -> Iterator[Advice]:
    """One lesson for each remedy, and one remedy for each failure."""
    told: set[str] = set()
    for remedy, shared in _shared(chain(*by_signature.values())):
        shared = [each for each in shared if each.occurrence.signature not in told]
        signatures = dict.fromkeys(each.occurrence.signature for each in shared)
        # A program or a file is missing for one reason, so two sessions show its remedy.
        needed = 2 if all(each.startswith((PROGRAM, FILE)) for each in signatures) else least
        if len(runs_of(shared)) >= needed:
            told.update(signatures)
            yield _on_remedy(remedy, shared, [e for key in signatures for e in by_signature[key]])


def _on_remedy(remedy: Remedy, shared: list[Seen], seen: list[Seen]) -> Advice:
    how, text = remedy.how, remedy.text
    programs = commonest(r.replaces for _, e in shared for r in e.remedies if r.text == text)
    commands = spans(f"{text} {program}" for program in programs)
    what, (done, advice) = failure(shared), REMEDIES[how]
    advice = advice.replace(" it ", " them " if "` and `" in what else " it ")
    line = f"{what}: {advice.format(text=text, commands=commands)}."
    if how == "removing":  # the files may be someone's work, so it gives no command
        line = f"If {line.replace(': ', ', ', 1)} Remove them only if generated and untracked."
    why = f"{what}{done.format(text=text, replaces=programs[0])}."
    program = re.escape(programs[0] or shared[0].occurrence.subject.split()[0])
    cues = {"through": rf"{re.escape(text)}(?:`| {program})", "without": _NOT, "back": r"\bcd\b"}
    return Advice(seen, line, why, [text], cues.get(how, program))


def _catching(seen: Iterable[Seen], least: int = 1) -> str:
    """The command that caught most of these failures. One for a single path must catch two."""
    caught = {(run.run_id, remedy.text) for run, each in seen for remedy in each.remedies}
    counts = Counter(sorted((text for _, text in caught), key=lambda text: (len(text), text)))
    usable = (t for t, n in counts.most_common() if n >= (2 if re.search(r"\w/", t) else least))
    return spans(islice(usable, 1))


def _on_late_failures(sessions: Sessions, least: int) -> Iterator[Advice]:
    """One lesson for the checks that enough sessions left out. One that caught two joins them."""
    alike = sessions.alike(Kind.LATE_FAILURE)
    often = [kind for kind, seen in alike.items() if len(runs_of(seen)) >= least]
    late = {kind: seen for kind, seen in alike.items() if kind in often or _catching(seen, 2)}
    named = [_catching(late[kind]) or f"the {_CHECKS[kind]}" for kind in sorted(late)]
    if often:
        text = f"Run {listed(named)} before you commit or say that work is done."
        why = f"The {listed([_CHECKS[kind] for kind in sorted(late)])} failed on unchecked work."
        yield Advice([*chain(*late.values())], text, why, [e.strip("`") for e in named], _FIRST)


def _on_correction(seen: list[Seen]) -> Advice:
    if command := seen[0].occurrence.subject:
        text = f"Do not run `{command}` unless I ask for it."
        return Advice(seen, text, f"You did not want `{command}`.", command.split()[-1:], _NOT)
    text = "When I ask a question, answer it. Change no file until I ask for that."
    return Advice(seen, text, "You corrected edits made on a question.")


def _on_lint_rules(by_rule: Mapping[str, list[Seen]], least: int) -> Iterator[Advice]:
    counts = Counter({rule: len(runs_of(seen)) for rule, seen in by_rule.items()})
    if rules := [rule for rule, count in counts.most_common(5) if count >= least]:
        text = f"Write code that passes the linter's {spans(rules)} from the start."
        why = "The agent's edits broke these rules most often, and had to be done again."
        yield Advice([each for rule in rules for each in by_rule[rule]], text, why, rules)


def _on_follow_ups(sessions: Sessions, least: int) -> Iterator[Advice]:
    why, commands = "After a change to the code, you had to ask for this.", {}
    for name, seen in sessions.alike(Kind.FOLLOW_UP).items():
        if name == TESTS:
            text = "When you change behaviour, add tests for it in the same task."
            yield Advice(seen, text, why, [TESTS], r"\b(?:add|write)\b")
        elif name == REVIEWS:
            text = (
                "After you push to a pull request, read its review comments and fix what is valid."
            )
            yield Advice(seen, text, why, [REVIEWS])
        elif not name.startswith("/"):
            text = f"When a change affects what `{name}` describes, update it in the same task."
            yield Advice(seen, text, why, [name], r"\bupdate")
        elif len(runs_of(seen)) >= max(least, HABIT * len(sessions.runs)):
            commands[name] = seen
    if commands:
        text = f"When the code is done, run {spans(commands)} without being told."
        yield Advice([*chain(*commands.values())], text, why, list(commands), _FIRST)


def _refused(found: Iterable[Occurrence]) -> set[str]:
    return {f"{each.subject} " for each in found if each.kind in REFUSALS and each.subject}


def _on_approvals(sessions: Sessions, allow_rule: AllowRule, refused: set[str]) -> Iterator[Advice]:
    refused_here = _refused(each for run in sessions.runs for each in run.occurrences)
    for signature, seen in sessions.alike(Kind.APPROVAL).items():
        tool, _, command = signature.partition(" ")
        if len(seen) < SESSIONS or _is_among(command, refused_here):
            continue
        for format in dict.fromkeys(each.run.format for each in seen):
            if rule := allow_rule(format, tool, command):
                text, where, caution = rule
                why = f"`{command}` waited for approval, and you gave it."
                if not (where.startswith("~") and _is_among(command, refused)):
                    own = [each for each in seen if each.run.format == format]
                    yield Advice(own, text, why, where=where, caution=caution)


def _is_among(command: str, refused: set[str]) -> bool:
    """A rule can match by its beginning, so a longer or a shorter command counts too."""
    return any(each.startswith(f"{command} ") or f"{command} ".startswith(each) for each in refused)
