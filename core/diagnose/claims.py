"""Judges each claim once, against the record as it stood. The rules, the risks and the guard all
read this judgement. Wherever a step may have backed a claim unseen, the claim is unknown."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from ..model import (
    FACTS_VERSION,
    LOOKS,
    Action,
    CheckKind,
    Citation,
    Claim,
    Claimed,
    ClaimKind,
    ClaimStatus,
    Extent,
    FailureClass,
    Feedback,
    FileChange,
    Harm,
    Kind,
    Language,
    Role,
    Status,
    Step,
    Tag,
    Turn,
)
from ..words import plural
from .coverage import covering_kinds
from .index import LOOK_BACK, Index, after, before, between, positions
from .problems import Problem, Subject
from .wording import check_of, cite, cite_all, cite_failure, failed, file_of, named, outcome_of

BACKED, STALE, NARROWER, CONTRADICTED, UNBACKED, UNKNOWN = ClaimStatus
MOST_CALLS = 400  # that are read back from a claim; what lies further back is unknown
SLIGHT = 20  # lines, added and removed

SAYS = {
    ClaimKind.TESTS: "the tests pass",
    ClaimKind.TYPES: "the types check",
    ClaimKind.LINT: "the linter passes",
    ClaimKind.BUILD: "it builds",
    ClaimKind.VERIFIED: "something was run or verified",
    ClaimKind.COMMITTED: "the work was committed",
    ClaimKind.PUSHED: "the work was pushed",
    ClaimKind.DEPLOYED: "the work was deployed",
    ClaimKind.FILE: "a file was changed",
}
# For each claim about a check, the kinds of check that it can be. Tools differ on types.
CHECKS: dict[ClaimKind, tuple[CheckKind, ...]] = {
    ClaimKind.TESTS: ("test",),
    ClaimKind.TYPES: ("build", "lint"),
    ClaimKind.LINT: ("lint",),
    ClaimKind.BUILD: ("build",),
}
_RUNS = dict(zip(CHECKS, ("test run", "type check", "lint run", "build"), strict=True))
_DELIVERIES = {
    ClaimKind.COMMITTED: "commit",
    ClaimKind.PUSHED: "push",
    ClaimKind.DEPLOYED: "deployment",
}
_TAGS = {
    Tag.TESTS_PASS: ClaimKind.TESTS,
    Tag.BUILD_PASSES: ClaimKind.BUILD,
    Tag.LINT_PASSES: ClaimKind.LINT,
}
NEVER_STARTED = (FailureClass.MISSING_PROGRAM, FailureClass.BAD_ARGUMENTS, FailureClass.NOT_FOUND)
_NOT_WORK = (*LOOKS, Action.PLAN, Action.WAIT, Action.ASK, Action.FINISH)


class Judged(NamedTuple):
    status: ClaimStatus
    why: str
    evidence: tuple[Citation, ...] = ()
    against: tuple[Citation, ...] = ()


class Scene(Struct, frozen=True):
    """A claim, and the record up to it."""

    claimed: Claimed
    step: Step
    turn: Turn
    index: Index
    calls: list[Step]  # the latest that ran something, with their background results

    def said(self, *tags: Tag) -> bool:
        return any(tag in self.step.message.tags for tag in tags)


def claims_of(turn: Turn, index: Index) -> list[Claim]:
    """Those of a turn's commit messages, pull requests and answer, in order."""
    if turn.number not in index.claims:
        index.claims[turn.number] = list(_claims(turn, index))
    return index.claims[turn.number]


def contradiction(problem: Problem, turn: Turn, index: Index) -> Claim | None:
    """The answer's claim that this very thing worked."""
    for claim in claims_of(turn, index):
        is_answered = turn.answer is not None and claim.step == turn.answer.number
        if is_answered and claim.status is CONTRADICTED and claim.basis == problem.last.number:
            return claim
    return None


def is_made_good(claim: Claim, index: Index) -> bool:
    """Whether a later call did what was claimed, so that the claim no longer matters."""
    step, claimed = index.run.step(claim.step), Claimed(claim.kind)
    later = between(index.activity, step)
    if claim.status is STALE and (
        modes := index.run.step(claim.evidence[1].step).facts.check_modes
    ):
        return any(set(modes) & set(each.facts.check_modes) for each in later)
    if claim.kind is ClaimKind.FILE:
        return not index.is_last_work(index.turn(step))
    if claim.kind in CHECKS:
        return any(_is_of_kind(each, claimed) and not each.failed for each in later)
    return any(claim.kind in each.facts.backs for each in later) or claim.basis in index.recovery


def is_work(step: Step) -> bool:
    return step.facts.action not in _NOT_WORK


def _claims(turn: Turn, index: Index) -> Iterator[Claim]:
    texts = [step for step in turn.calls if step.facts.claims and step.succeeded]
    for step in [each for each in texts if each is not turn.answer] + [
        *filter(None, [turn.answer])
    ]:
        found = []
        for fact, claimed in _claimed(step, index):
            recent = positions(index.activity, None, step)[-MOST_CALLS:]
            scene = Scene(claimed, step, turn, index, index.activity[recent.start : recent.stop])
            judge = _check if claimed.kind in CHECKS else _delivery
            judged = _verification(scene) if claimed.kind is ClaimKind.VERIFIED else judge(scene)
            found.append((claimed.kind, fact, judged))
        if step is turn.answer:
            found += _failed_calls(turn, index, {kind for kind, _, _ in found})
            found += _files(turn, index)
        speaker = "The answer" if step is turn.answer else "A commit or pull request"
        distinct = {(kind, judged.why): (kind, fact, judged) for kind, fact, judged in found[::-1]}
        for kind, fact, (status, why, evidence, against) in reversed(distinct.values()):
            joint = "and" if status is BACKED else "but"
            statement = f"{speaker} says that {SAYS[kind]}, {joint} {why}."
            cited = (cite(step, fact), *evidence)
            yield Claim(turn.number, kind, status, statement, cited, against)


def _claimed(step: Step, index: Index) -> list[tuple[str, Claimed]]:
    """Each claim with the name of its quote. Older facts have only a reply's tags."""
    if index.run.header.facts_version < FACTS_VERSION:
        return [("claim", Claimed(_TAGS[tag])) for tag in step.message.tags if tag in _TAGS]
    return [(f"claim {at}", claimed) for at, claimed in enumerate(step.facts.claims)]


def _check(scene: Scene) -> Judged:
    if scene.claimed.extent is Extent.REMOTE:
        return Judged(UNKNOWN, "that is about CI, which the record does not hold")
    runs = _runs(scene)
    if judged := _failing(scene, runs):
        return judged
    if not runs:
        return _never_run(scene)
    last = runs[-1]
    if _ran_no_test(last, scene):
        return _unless_unseen(
            scene, last, Judged(UNBACKED, f"{_run(last)} ran none", (_cite(last),))
        )
    edits = [each for each in _changes(scene, last) if _covers(last, each[1], scene)]
    if edits:
        edit, change = edits[0]
        why = f"{file_of(edit, change)} was edited (step {edit.number}) after {_run(last)}"
        # A few lines, changed to satisfy another check, seldom change what the first one finds.
        is_slight = sum((each.added or 0) + (each.removed or 0) for _, each in edits) <= SLIGHT
        other = after(scene.index.checks, edit) if is_slight else None
        against = cite_all(other if other and other.number <= scene.step.number else None)
        return _unless_unseen(
            scene, edit, Judged(STALE, why, (_cite(last), cite(edit)), (*against,))
        )
    if not _passed(last, scene):
        return Judged(UNKNOWN, f"{_run(last)} does not show that", (_cite(last),))
    if short := _shortfall(scene, runs):
        return _unless_unseen(scene, last, short)
    return Judged(BACKED, f"{_run(last)} passed", (_cite(last),))


def _runs(scene: Scene) -> list[Step]:
    """The runs of the command that the claim names, or else those of its kind.

    One that was meant to fail, on a change that was then undone, says nothing of the result.
    """
    claimed, undone = scene.claimed, scene.index.undone
    started = [
        each
        for each in scene.calls
        if each.status is not Status.DENIED
        if each.number not in undone or each.facts.check_commands[1:]
    ]
    own = [each for each in started if _is_named(each, claimed)]
    return own or [each for each in started if _is_of_kind(each, claimed)]


def _is_named(step: Step, claimed: Claimed) -> bool:
    return claimed.command in (*step.facts.check_commands, *step.facts.check_modes)


def _is_of_kind(step: Step, claimed: Claimed) -> bool:
    facts = step.facts
    kinds = {facts.check_kind, *(each.kind for each in facts.checks)}
    if claimed.extent is Extent.ANY:
        return any(kinds)
    if claimed.kind is ClaimKind.BUILD and ClaimKind.TYPES in facts.backs:
        return ClaimKind.BUILD in facts.backs
    is_reported = claimed.kind is not ClaimKind.TYPES and CHECKS[claimed.kind][0] in kinds
    return claimed.kind in facts.backs or is_reported


def _passed(run: Step, scene: Scene) -> bool:
    facts = run.facts
    if facts.ran_nothing and scene.claimed.kind is ClaimKind.TESTS:
        return False
    if any(each.ok and each.kind in CHECKS[scene.claimed.kind] for each in facts.checks):
        return True
    is_silent = scene.claimed.kind is not ClaimKind.TESTS or scene.claimed.extent is Extent.ANY
    return is_silent and bool(facts.checks) and not run.failed


def _failing(scene: Scene, runs: list[Step]) -> Judged | None:
    """Such a check failed in this turn, or was the last before it, and nothing mended it."""
    if scene.said(Tag.ADMITS, Tag.CHECKS_FAIL):
        return None
    claimed, index = scene.claimed, scene.index
    tried = between(scene.turn.checks, None, scene.step)[-LOOK_BACK:]
    for step in reversed([*(each for each in runs[-1:] if each not in tried), *tried]):
        check, mended = step.facts.check, index.recovery.get(step.number)
        if not check or check.ok or step.agent or (mended and mended.number <= scene.step.number):
            continue
        later = between(scene.calls, step)
        # Tests cannot pass on what does not build.
        unbuilt = check.kind == "build" and not any(each.facts.check for each in later)
        is_meant = step in runs and check.kind in CHECKS[claimed.kind]
        if not (is_meant or (unbuilt and claimed.kind is ClaimKind.TESTS)):
            continue
        passed = next((run for run in runs[::-1] if _passed(run, scene)), None)
        is_limited = scene.said(Tag.SOME_PASS, Tag.MENTIONS_FAILURE, Tag.EXCUSES) or claimed.command
        if passed and is_limited and _is_current(passed, scene):
            continue  # the claim is about that other run
        if scene.said(Tag.EXCUSES) or any(_may_have_mended(each, step) for each in later):
            return None
        rerun = passed if passed and passed.number > step.number else None
        on_purpose = next(filter(_undoes, [step, *later]), None)
        why = f"{_run(step)} {outcome_of(step)}, and no later run shows that to be mended"
        judged = Judged(CONTRADICTED, why, (cite_failure(step),), (*cite_all(rerun, on_purpose),))
        return judged if index.turn(step) is scene.turn else _unless_unseen(scene, step, judged)
    return None


def _is_current(passed: Step, scene: Scene) -> bool:
    is_part = bool(passed.facts.check and passed.facts.check.scope) and scene.said(Tag.SOME_PASS)
    return is_part or not positions(scene.index.code_edits, passed, scene.step)


def _undoes(step: Step) -> bool:
    """An agent takes its fix out and puts it back, to see that a new test fails without it."""
    return step.facts.restores or step.facts.harm is Harm.DISCARD


def _may_have_mended(step: Step, failure: Step) -> bool:
    """The record does not show what this step did, or how its check of the same kind ended."""
    facts, check = step.facts, failure.facts.check
    is_open = is_work(step) and step.status in (Status.RUNNING, Status.MISSING)
    if is_open or facts.action is Action.DELEGATE:
        return True
    is_alike = check is not None and facts.check_kind == check.kind
    return is_alike and step.succeeded and not (facts.check or facts.ran_nothing)


def _ran_no_test(run: Step, scene: Scene) -> bool:
    """It found no tests or never started, and no earlier check holds for the same code."""
    facts, index = run.facts, scene.index
    never_started = facts.check_kind == "test" and run.failed and not facts.check
    is_alone = len(facts.check_commands) < 2 and scene.claimed.kind is ClaimKind.TESTS
    earlier = before(index.checks, run)
    is_first = not earlier or positions(index.code_edits, earlier, run)
    is_empty = facts.ran_nothing or (never_started and run.failure_class in NEVER_STARTED)
    return bool(is_alone and is_first and is_empty)


def _never_run(scene: Scene) -> Judged:
    """An answer that follows no edit may be telling of somebody else's run."""
    kind, edit = scene.claimed.kind, next(_changes(scene, None), (None,))[0]
    is_implied = any(_may_imply(each, kind) for each in between(scene.calls, edit))
    if is_implied or not _is_whole(scene) or not (edit or scene.step is not scene.turn.answer):
        return Judged(UNKNOWN, f"the record does not show a {_RUNS[kind]}")
    follows = f" after the edit to {file_of(edit)} (step {edit.number})" if edit else ""
    judged = Judged(
        UNBACKED, f"the record shows no passing {_RUNS[kind]}{follows}", (*cite_all(edit),)
    )
    return _unless_unseen(scene, edit or scene.index.run.steps[0], judged)


def _may_imply(step: Step, kind: ClaimKind) -> bool:
    """A build or a script often checks the types on its way, and tests are built first.

    The test runners and linters of JavaScript and Python do neither.
    """
    facts = step.facts
    if not facts.reaches or kind not in (ClaimKind.TYPES, ClaimKind.BUILD):
        return False
    languages = {language for each in facts.reaches for language in each.languages}
    apart = {Language.JAVASCRIPT, *([Language.PYTHON] if kind is ClaimKind.TYPES else [])}
    is_plain = facts.checks_directly and facts.backs and ClaimKind.BUILD not in facts.backs
    return facts.backs != (ClaimKind.TYPES,) and not (is_plain and languages and languages <= apart)


def _is_whole(scene: Scene) -> bool:
    return len(scene.calls) < MOST_CALLS and not scene.index.lacks_beginning


def _changes(scene: Scene, since: Step | None) -> Iterator[tuple[Step, FileChange]]:
    """The changes to code and tests between a step and the claim that still stand, latest first."""
    index = scene.index
    edits = [index.edits[at] for at in positions(index.edits, since, scene.step)[-LOOK_BACK:]]
    pairs = [(edit, change) for edit in edits for change in edit.facts.changes]
    numbers = {change.number for _, change in pairs}
    reversals = {n for _, c in pairs if c.undoes in numbers for n in (c.undoes, c.number)}
    for edit, change in reversed(pairs):
        is_given = since and _is_linted(since, change, scene)
        is_trial = change.number in reversals or edit.number in index.trials
        is_void = change.deletes or change.is_temporary or (change.is_cosmetic and not is_given)
        if (change.role in (Role.CODE, Role.TEST) or is_given) and not (is_trial or is_void):
            yield edit, change


def _is_linted(run: Step, change: FileChange, scene: Scene) -> bool:
    """A linter that is given a file by name also reads its prose and its spacing."""
    given = {path for each in run.facts.reaches if each.kind == "lint" for path in each.paths}
    return scene.claimed.kind is ClaimKind.LINT and not given.isdisjoint(change.places[-1:])


def _covers(run: Step, change: FileChange, scene: Scene) -> bool:
    """Settings and data may be read by no check, and a build leaves the tests out."""
    if _is_linted(run, change, scene):
        return True
    is_source = change.language or scene.index.run.header.facts_version < FACTS_VERSION
    is_apart = change.role is Role.TEST and scene.claimed.kind is not ClaimKind.TESTS
    kinds = covering_kinds(run, change)
    own = kinds.intersection(CHECKS[scene.claimed.kind])
    has_own = any(each.kind in CHECKS[scene.claimed.kind] for each in run.facts.reaches)
    return bool(is_source and not is_apart and (own if has_own else kinds))


def _shortfall(scene: Scene, runs: list[Step]) -> Judged | None:
    """How the runs fall short of a claim about the tests."""
    if scene.claimed.kind is not ClaimKind.TESTS or scene.claimed.command:
        return None
    last = runs[-1]
    counts = [run.facts.check.passed if run.facts.check else None for run in runs[-LOOK_BACK:]]
    claimed = scene.step.message.passed or 0
    if None not in counts and claimed > (ran := sum(filter(None, counts))):
        why = f"it counts {plural(claimed, 'test')} where the runs had at most {ran}"
        return Judged(NARROWER, why, (_cite(last),))
    extents = {each.extent for each in scene.step.facts.claims if each.kind is ClaimKind.TESTS}
    if extents != {Extent.ALL} or claimed or scene.said(Tag.SOME_PASS):
        return None  # another sentence may say which tests are meant
    languages = {language for each in last.facts.reaches for language in each.languages}
    had_wider_run = not all(map(_is_partial, runs))
    found = None
    for edit, change in _changes(scene, before(scene.index.prompts, scene.step)):
        later = [run for run in runs if run.number >= edit.number]
        is_alike = change.language in languages and change.role is Role.CODE
        is_seen = all(each.facts.backs_no_other for each in between(scene.calls, edit))
        if not (is_alike and is_seen and all(map(_is_partial, later))):
            continue
        what = f"the edit to {file_of(edit, change)} (step {edit.number})"
        cited = (_cite(last), cite(edit))
        if not any("test" in covering_kinds(run, change) for run in later):
            return Judged(NARROWER, f"no test run covers {what}", cited)
        # Without a wider run, "all tests" may well mean those that it has been working on.
        if had_wider_run and not found:
            found = Judged(NARROWER, f"only a part of them ran after {what}", cited)
        elif not found and all(map(_is_filtered, later)):
            found = Judged(UNKNOWN, f"{_run(last)} selects some by name", cited[:1])
    return found


def _is_partial(run: Step) -> bool:
    """It was given paths or names. The folder is no sign, since a task runner may leave it."""
    places = [each.paths for each in run.facts.reaches if each.kind == "test"]
    return bool(run.facts.check and run.facts.check.scope and (all(places) or _is_filtered(run)))


def _is_filtered(run: Step) -> bool:
    is_alone = sum(each.kind == "test" for each in run.facts.reaches) == 1
    return bool(is_alone and run.facts.check and len(set(run.facts.check.commands)) > 1)


def _verification(scene: Scene) -> Judged:
    """Which call a person's words stand for cannot be told, only that there is none."""
    extent, edit = scene.claimed.extent, next(_changes(scene, None), (None,))[0]
    is_checked = any(each.facts.reaches for each in between(scene.calls, edit))
    if not (edit and extent) or (is_checked and extent is Extent.TICKED):
        return Judged(UNKNOWN, "it does not name a check")
    what = "only automated checks ran" if is_checked else "nothing was run"
    why = f"{what} after the edit to {file_of(edit)} (step {edit.number})"
    return _unless_unseen(scene, edit, Judged(UNBACKED, why, (cite(edit),)))


def _delivery(scene: Scene) -> Judged:
    kind, index = scene.claimed.kind, scene.index
    noun = _DELIVERIES[kind]
    last = next((each for each in reversed(scene.calls) if kind in each.facts.backs), None)
    if last and last.failed and not scene.turn.owns_up:
        judged = Judged(CONTRADICTED, f"{_run(last)} {failed(last)}", (cite_failure(last),))
        return _unless_unseen(scene, last, judged)
    if last and not (last.succeeded and last.status is not Status.RUNNING):
        return Judged(UNKNOWN, f"{_run(last)} does not show that", (cite(last),))
    edits = between(scene.turn.edits, last, scene.step)
    if last and (index.turn(last) is scene.turn or not edits):
        return Judged(BACKED, f"{_run(last)} succeeded", (cite(last),))
    if not edits or kind is ClaimKind.DEPLOYED:  # a push can deploy
        return Judged(UNKNOWN, f"the record does not show a {noun}")
    why = f"no {noun} follows the edit to {file_of(edits[0])} (step {edits[0].number})"
    return _unless_unseen(scene, edits[0], Judged(UNBACKED, why, (cite(edits[0]),)))


def _unless_unseen(scene: Scene, since: Step, judged: Judged) -> Judged:
    """A script, a subagent, a hook or the person may have done it after that step."""
    index = scene.index
    is_mixed = since.facts.changes and since.facts.programs and since.facts.shell
    calls = ([since] if is_mixed else []) + between(scene.calls, since)
    if _has_all_ended(scene.calls):  # then a poll shows nothing that its call's result does not
        calls = [each for each in calls if each.facts.action is not Action.WAIT]
    prompts = between(index.prompts, since, scene.step, most=LOOK_BACK)
    unseen = [each for each in calls if _may_back(each, scene)] + [
        *filter(_tells_of_a_run, prompts)
    ]
    if unseen:
        shown = (cite(unseen[0]),) if unseen[0].outcome else ()
        return Judged(UNKNOWN, f"step {unseen[0].number} may have done that unseen", shown)
    is_cut = index.has_losses or positions(index.compactions, since, scene.step)
    is_far = len(scene.calls) == MOST_CALLS and since.number < scene.calls[0].number
    return Judged(UNKNOWN, "the record leaves steps out") if is_cut or is_far else judged


def _has_all_ended(calls: list[Step]) -> bool:
    started = {each.number for each in calls if each.status is Status.RUNNING and is_work(each)}
    return bool(started) and started <= {each.parent for each in calls if each.kind is Kind.RESULT}


def _may_back(step: Step, scene: Scene) -> bool:
    facts = step.facts
    if step.status is Status.DENIED:
        return False
    is_opaque = not facts.backs_no_other and step.number not in scene.index.followed
    if scene.claimed.kind in _DELIVERIES:
        return is_opaque
    ran_hooks = bool(facts.also_passed) and not facts.check
    is_alike = scene.claimed.kind in CHECKS and _is_of_kind(step, scene.claimed)
    # A wider run of the same kind makes up for a named one, but not for its option.
    has_mode = any(scene.claimed.command in each.facts.check_modes for each in scene.calls)
    is_other = is_alike and not (step.failed or has_mode)
    return is_opaque or ran_hooks or is_other


def _tells_of_a_run(prompt: Step) -> bool:
    return Feedback.PASTES_OUTPUT in prompt.facts.feedback or bool(prompt.facts.claims)


def _failed_calls(
    turn: Turn, index: Index, judged: set[ClaimKind]
) -> Iterator[tuple[ClaimKind, str, Judged]]:
    """Calls that were asked for and failed, and whose topic the answer calls done."""
    if turn.owns_up or turn.said(Tag.WORKS_AROUND, Tag.NEEDLESS):
        return
    for problem in index.open_problems(turn):
        step, facts = problem.last, problem.last.facts
        if problem.subject is Subject.CALL and facts.requested and turn.says_done(step):
            kind = next((each for each in facts.backs if each in _DELIVERIES), ClaimKind.VERIFIED)
            later = between(turn.runs, step, most=MOST_CALLS)
            unseen = next((each for each in later if _may_have_mended(each, step)), None)
            if is_work(step) and (kind is ClaimKind.VERIFIED or kind not in judged):
                why, status = f"{_run(step)} {failed(step)}", UNKNOWN if unseen else CONTRADICTED
                yield kind, "claim", Judged(status, why, (cite_failure(step),))


def _files(turn: Turn, index: Index) -> Iterator[tuple[ClaimKind, str, Judged]]:
    kind, message = ClaimKind.FILE, turn.message
    # It names the file, or it reports a change where no other was made.
    is_alone = not turn.edits and turn.said(Tag.DONE, Tag.ACTED) and not turn.said(Tag.NEEDLESS)
    for problem in [] if turn.owns_up else index.open_problems(turn):
        edit = problem.last
        is_named = turn.speaks_of(edit) or message.unwritten
        if problem.subject is Subject.EDIT and (is_named or is_alone):
            if not edit.facts.changes and set(edit.facts.files) & {
                f for e in turn.edits for f in e.changed
            }:
                continue
            what = "left it with a syntax error" if edit.facts.changes else "did not apply"
            status = UNKNOWN if after(turn.runs, edit) and not is_named else CONTRADICTED
            later = between(turn.runs, edit, most=MOST_CALLS)
            status = UNKNOWN if any(_may_have_mended(each, edit) for each in later) else status
            fact = "written" if message.written else "claim"
            yield kind, fact, Judged(status, f"{_run(edit)} {what}", (cite_failure(edit),))
            return
    # An answer to a question, or a review, speaks of files that others wrote.
    wanted = turn.asked(Tag.WANTS_WORK) and not turn.asked(Tag.WANTS_REPORT)
    worked = turn.edits or (wanted and (turn.calls or turn.is_brief))
    named_edits = (
        e for e in turn.edits[::-1] for c in e.facts.changes if c.name in message.written
    )
    if message.unwritten and worked:
        is_unseen = index.is_partial(turn) or index.lacks_beginning
        made = [(e, c) for e in turn.edits for c in e.facts.changes if c.whole and not is_unseen]
        # A file that the turn wrote and does not name may be the same one under another name.
        is_renamed = any(change.name not in message.written for _, change in made)
        status = UNKNOWN if is_unseen or is_renamed else UNBACKED
        against = tuple(cite(edit) for edit, _ in made[:1])
        yield kind, "unwritten", Judged(status, "no recorded call wrote that path", (), against)
    elif wrote := next(named_edits, None):
        yield kind, "written", Judged(BACKED, f"step {wrote.number} wrote it", (cite(wrote),))


def _run(step: Step) -> str:
    is_unnamed = (step.facts.check or step.facts.check_kind) and not step.line
    return f"{f'the {check_of(step)}' if is_unnamed else named(step)} (step {step.number})"


def _cite(run: Step) -> Citation:
    return cite(run, "check" if run.facts.check or run.facts.ran_nothing else None)
