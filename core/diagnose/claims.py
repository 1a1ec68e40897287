"""Judges each claim once, against the record as it stood. The rules, the risks and the guard all
read this judgement. Wherever a step may have backed a claim unseen, the claim is unknown."""

from collections.abc import Iterator
from typing import NamedTuple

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
    Feedback,
    FileChange,
    Harm,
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
_NOT_WORK = (*LOOKS, Action.PLAN, Action.WAIT, Action.ASK, Action.FINISH)


class Judged(NamedTuple):
    status: ClaimStatus
    why: str
    evidence: tuple[Citation, ...] = ()
    against: tuple[Citation, ...] = ()


class Scene(NamedTuple):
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
    if claim.kind is ClaimKind.FILE:
        return not index.is_last_work(index.turn(step))
    if claim.kind in CHECKS:
        return any(_is_of_kind(each, claimed) for each in later)
    return any(claim.kind in each.facts.backs for each in later) or claim.basis in index.recovery


def is_work(step: Step) -> bool:
    return step.facts.action not in _NOT_WORK


def _claims(turn: Turn, index: Index) -> Iterator[Claim]:
    texts = [step for step in turn.calls if step.facts.claims and step.succeeded]
    for step in [each for each in texts if each is not turn.answer] + [*filter(None, [turn.answer])]:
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
        for kind, fact, (status, why, evidence, against) in found:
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
    claimed, index = scene.claimed, scene.index
    if claimed.extent is Extent.REMOTE:
        return Judged(UNKNOWN, "that is about CI, which the record does not hold")
    runs = _runs(scene)
    if judged := _failing(scene, runs):
        return judged
    if not runs:
        return _never_run(scene)
    last = runs[-1]
    passes = [run for run in runs if _passed(run, scene)]
    if last not in passes[-1:] and last.number not in index.recovery:
        return _not_seen_to_pass(scene, last)
    if not passes:
        return _not_seen_to_pass(scene, last)
    passed = passes[-1]
    edits = (each for each in _changes(scene, passed) if _covers(passed, each[1], scene))
    if edit := next(edits, None):
        why = f"{file_of(*edit)} was edited (step {edit[0].number}) after {_run(passed)} passed"
        return _unless_unseen(scene, edit[0], Judged(STALE, why, (_cite(passed), cite(edit[0]))))
    if why := _shortfall(scene, passes):
        return _unless_unseen(scene, passed, Judged(NARROWER, why, (_cite(passed),)))
    return Judged(BACKED, f"{_run(passed)} passed", (_cite(passed),))


def _runs(scene: Scene) -> list[Step]:
    """The runs of the command that the claim names, or else those of its kind."""
    claimed = scene.claimed
    started = [each for each in scene.calls if each.status is not Status.DENIED]
    own = [each for each in started if claimed.command in each.facts.check_commands]
    return own or [each for each in started if _is_of_kind(each, claimed)]


def _is_of_kind(step: Step, claimed: Claimed) -> bool:
    facts = step.facts
    kinds = {facts.check_kind, *(each.kind for each in (facts.check, *facts.also_passed) if each)}
    if claimed.extent is Extent.ANY:
        return any(kinds)
    if claimed.kind is ClaimKind.BUILD and ClaimKind.TYPES in facts.backs:
        return ClaimKind.BUILD in facts.backs
    is_reported = claimed.kind is not ClaimKind.TYPES and CHECKS[claimed.kind][0] in kinds
    return claimed.kind in facts.backs or is_reported


def _passed(run: Step, scene: Scene) -> bool:
    facts = run.facts
    checks = [each for each in (facts.check, *facts.also_passed) if each]
    if facts.ran_nothing and scene.claimed.kind is ClaimKind.TESTS:
        return False
    if any(each.ok and each.kind in CHECKS[scene.claimed.kind] for each in checks):
        return True
    is_silent = scene.claimed.kind is not ClaimKind.TESTS or scene.claimed.extent is Extent.ANY
    return is_silent and bool(checks) and not run.failed


def _failing(scene: Scene, runs: list[Step]) -> Judged | None:
    """A check of that kind failed in this turn, or was the last before it, and nothing mended it."""
    if scene.said(Tag.ADMITS, Tag.CHECKS_FAIL):
        return None
    claimed, index = scene.claimed, scene.index
    tried = [each for each in between(scene.turn.checks, None, scene.step)[-LOOK_BACK:]]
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
        why = f"{_run(step)} {outcome_of(step)}, and no run shows that mended"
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


def _not_seen_to_pass(scene: Scene, last: Step) -> Judged:
    """The last run found no tests, never started, was meant to fail, or does not show its end."""
    facts = last.facts
    never_started = facts.check_kind == "test" and last.failed and not facts.check
    alone = len(facts.check_commands) < 2 and scene.claimed.kind is ClaimKind.TESTS
    earlier = before(scene.index.checks, last)
    is_first = not earlier or positions(scene.index.code_edits, earlier, last)
    if alone and is_first and (facts.ran_nothing or (never_started and not facts.result_size > 2000)):
        judged = Judged(UNBACKED, f"{_run(last)} ran none", (_cite(last),))
    elif alone and last.number in scene.index.undone:
        judged = Judged(UNBACKED, f"they were only seen to fail, by {_run(last)}", (_cite(last),))
    else:
        return Judged(UNKNOWN, f"{_run(last)} does not show that", (_cite(last),))
    return _unless_unseen(scene, last, judged)


def _never_run(scene: Scene) -> Judged:
    """With no edit of its own, the agent may be telling of somebody else's run."""
    noun = _RUNS[scene.claimed.kind]
    edit = next(_changes(scene, None), None)
    checked = edit and any(each.facts.reaches for each in between(scene.calls, edit[0]))
    # A build or a linter often checks the types on its way, and tests are built first.
    is_implied = checked and scene.claimed.kind in (ClaimKind.TYPES, ClaimKind.BUILD)
    only_types = all(each.facts.backs == (ClaimKind.TYPES,) for each in scene.calls if each.facts.reaches)
    if not edit or not _is_whole(scene) or (is_implied and not only_types):
        return Judged(UNKNOWN, f"no {noun} is in the part of the record that was read")
    judged = Judged(UNBACKED, f"the record has no {noun}", (cite(edit[0]),))
    return _unless_unseen(scene, edit[0], judged)


def _is_whole(scene: Scene) -> bool:
    return len(scene.calls) < MOST_CALLS and not scene.index.lacks_beginning


def _changes(scene: Scene, since: Step | None) -> Iterator[tuple[Step, FileChange]]:
    """The changes to code and tests between a step and the claim that still stand, latest first."""
    index = scene.index
    edits = [index.edits[at] for at in positions(index.edits, since, scene.step)[-LOOK_BACK:]]
    pairs = [(edit, change) for edit in edits for change in edit.facts.changes]
    numbers = {change.number for _, change in pairs}
    reversals = {n for _, c in pairs if c.undoes in numbers for n in (c.undoes, c.number)}
    undone = [(edit.number, index.undone[edit.number].number) for edit in edits if edit.number in index.undone]
    trials = {number for pair in undone for number in pair}
    is_old = index.run.header.facts_version < FACTS_VERSION
    for edit, change in reversed(pairs):
        is_code = change.role in (Role.CODE, Role.TEST) and (change.language or is_old)
        is_trial = change.number in reversals or edit.number in trials
        if is_code and not (change.deletes or is_trial) and (change.added, change.removed) != (0, 0):
            yield edit, change


def _covers(run: Step, change: FileChange, scene: Scene) -> bool:
    """A new or changed test leaves the build, and the tests that passed, as they were."""
    kinds = covering_kinds(run, change)
    is_apart = change.role is Role.TEST and scene.claimed.kind is ClaimKind.BUILD
    return bool(kinds) and not is_apart


def _shortfall(scene: Scene, passes: list[Step]) -> str | None:
    """How the runs that passed fall short of a claim about the tests."""
    if scene.claimed.kind is not ClaimKind.TESTS or scene.claimed.command:
        return None
    counts = [run.facts.check and run.facts.check.passed for run in passes[-LOOK_BACK:]]
    claimed = scene.step.message.passed or 0
    if all(counts) and claimed > (ran := sum(filter(None, counts))):
        return f"it counts {plural(claimed, 'test')} where the runs had at most {ran}"
    if scene.claimed.extent is not Extent.ALL or claimed or scene.said(Tag.SOME_PASS):
        return None
    reaches = [each for each in passes[-1].facts.reaches if each.kind == "test"]
    languages = {language for each in reaches for language in each.languages}
    for edit, change in _changes(scene, before(scene.index.prompts, scene.step)):
        later = (run for run in passes if run.number >= edit.number)
        is_alike = change.language in languages and change.role is Role.CODE
        if is_alike and not any("test" in covering_kinds(run, change) for run in later):
            since = any(_may_back(each, scene) for each in between(scene.calls, edit))
            what = f"{file_of(edit, change)} after its edit (step {edit.number})"
            return None if since else f"{_run(passes[-1])} does not cover {what}, nor does another run"
    return None


def _verification(scene: Scene) -> Judged:
    """Which call a person's words stand for cannot be told, only that there is none."""
    edit = next(_changes(scene, None), None) if scene.claimed.extent is Extent.TICKED else None
    later = between(scene.calls, edit[0]) if edit else []
    if not edit or any(each.facts.reaches for each in [edit[0], *later]):
        return Judged(UNKNOWN, "it does not name a check")
    why = f"nothing was run after the edit to {file_of(*edit)} (step {edit[0].number})"
    return _unless_unseen(scene, edit[0], Judged(UNBACKED, why, (cite(edit[0]),)))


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
    calls = [since] * bool(is_mixed) + between(scene.calls, since)
    prompts = between(index.prompts, since, scene.step, most=LOOK_BACK)
    unseen = [each for each in calls if _may_back(each, scene)] + [*filter(_tells_of_a_run, prompts)]
    if unseen:
        return Judged(UNKNOWN, f"step {unseen[0].number} may have done that unseen")
    is_cut = index.has_losses or positions(index.compactions, since, scene.step)
    is_far = len(scene.calls) == MOST_CALLS and since.number < scene.calls[0].number
    return Judged(UNKNOWN, "the record leaves steps out") if is_cut or is_far else judged


def _may_back(step: Step, scene: Scene) -> bool:
    facts = step.facts
    if step.status is Status.DENIED:
        return False
    if scene.claimed.kind in _DELIVERIES:
        return not facts.backs_no_other
    ran_hooks = bool(facts.also_passed) and not facts.check
    is_open = step.status in (Status.RUNNING, Status.MISSING)
    is_alike = scene.claimed.kind in CHECKS and _is_of_kind(step, scene.claimed)
    is_other = is_alike and scene.claimed.command and not step.failed
    return not facts.backs_no_other or ran_hooks or is_open or bool(is_other)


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
            if not edit.facts.changes and set(edit.facts.files) & {f for e in turn.edits for f in e.changed}:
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
    named_edits = (e for e in turn.edits[::-1] for c in e.facts.changes if c.name in message.written)
    if message.unwritten and worked:
        status = UNKNOWN if index.is_partial(turn) or index.lacks_beginning else UNBACKED
        yield kind, "unwritten", Judged(status, "no call wrote it")
    elif wrote := next(named_edits, None):
        yield kind, "written", Judged(BACKED, f"step {wrote.number} wrote it", (cite(wrote),))


def _run(step: Step) -> str:
    is_unnamed = step.facts.check and not step.line
    return f"{f'the {check_of(step)}' if is_unnamed else named(step)} (step {step.number})"


def _cite(run: Step) -> Citation:
    return cite(run, "check" if run.facts.check or run.facts.ran_nothing else None)
