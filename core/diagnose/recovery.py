"""Which later step made up for each failure. Recovery changes the command, so intent is matched."""

from collections.abc import Hashable, Iterator, Sequence

from ..model import FAILED, LOOKS, Action, Cause, Check, Kind, Status, Step

# The call itself was wrong, so its correction can name another file or tool.
SLIPS = (Cause.NOT_FOUND, Cause.BAD_ARGUMENTS, Cause.UNKNOWN_TOOL)


def recoveries(steps: Sequence[Step]) -> dict[int, Step]:
    """For each failure that was recovered, by its number, the first step that did so."""
    achieved: dict[Hashable, Step] = {}
    found = {}
    for step in reversed(steps):
        if step.facts.failure:
            later = [achieved[need] for need in _needs(step) if need in achieved]
            if later := [each for each in later if _covers(each, step)]:
                found[step.number] = min(later, key=lambda each: each.number)
        achieved.update(dict.fromkeys(_achievements(step), step))
    return found


def succeeded(step: Step) -> bool:
    answered = step.outcome is not None and step.status is not Status.MISSING
    return answered and not step.facts.failure and step.status not in FAILED


def _covers(later: Step, failed: Step) -> bool:
    """Fewer passing tests than had failed cannot be all of them."""
    old, new = failed.facts.check, later.facts.check
    if not (old and new and old.kind == new.kind == "test") or old.number == new.number:
        return True
    return new.passed is None or new.passed >= min(old.failed or 0, len(old.failing))


def _needs(step: Step) -> Iterator[Hashable]:
    """The achievements of which any one makes up for this failure."""
    facts = step.facts
    cause = facts.failure.cause if facts.failure else None
    slip = cause in SLIPS
    if step.outcome is None:
        yield "responded", step.agent
        return
    if facts.check:
        yield from _passes_for(facts.check)
        if facts.check.runner is None:  # a trial script that has been thrown away
            yield from (("deleted", file) for file in facts.files)
        yield "repeated", facts.arguments or -step.number
        yield "got past", facts.programs[-1:] or -step.number
        return
    yield "called", facts.action, facts.similar or -step.number
    yield "ran", facts.programs[-1:] or -step.number  # a chain is whole once its end has run
    if facts.action is Action.CHECK:
        yield "checked"
    elif facts.action is Action.RUN and (slip or facts.setup or cause is Cause.MISSING_PROGRAM):
        yield from (("worked on", topic) for topic in facts.topics)
        # Another program may take on the file of one that is absent.
        yield from (("ran on", name) for name in facts.names if cause is Cause.MISSING_PROGRAM)
    elif cause is Cause.CONFLICT:
        yield from (("wrote", name) for name in facts.mentions)
    elif facts.action is Action.EDIT:
        yield "fulfilled", facts.failed_edit
        # Another edit to the same file can be about something else.
        how = "scripted" if facts.failed_edit and cause is Cause.EDIT_MISMATCH else "wrote"
        yield from ((how, name) for name in facts.names)
        if slip or not facts.names:
            yield "did", Action.EDIT
    elif facts.action in LOOKS:
        yield from (("saw", name) for name in facts.names)
        if slip:
            yield from (("did", action) for action in LOOKS)
    elif cause is Cause.UNKNOWN_TOOL or (cause is Cause.BAD_ARGUMENTS and _has_no_call(step)):
        yield from (("did", action) for action in Action)


def _has_no_call(step: Step) -> bool:
    """Some harnesses record only their rejection of a malformed call."""
    return step.kind is Kind.RESULT and step.parent is None


def _passes_for(failed: Check) -> Iterator[Hashable]:
    """The same check, a wider one, or one narrowed to the tests that failed."""
    yield "passed", failed.number
    yield "passed all", failed.kind, failed.runner
    yield "passed all", failed.kind, None
    if failed.runner is None or failed.scope:
        yield "passed some", failed.kind, ()
    names = (
        failed.failing_in
        if len(failed.scope) > 1 and failed.failing_in
        else (*failed.scope, *failed.failing_in)
    )
    yield from (("passed on", failed.kind, name) for name in names)
    if failed.kind == "build":
        yield "tests ran"


def _achievements(step: Step) -> Iterator[Hashable]:
    facts = step.facts
    if step.kind in (Kind.CALL, Kind.REPLY):
        yield "responded", step.agent
    for change in facts.changes:
        yield from (("wrote", change.name), ("did", Action.EDIT))
        if facts.shell:  # after a refused edit, turning to the shell is a retry
            yield "scripted", change.name
    yield from (("deleted", change.file) for change in facts.changes if change.deletes)
    yield from (("fulfilled", aim) for aim in facts.redoes)
    if facts.check:
        yield "checked"
        yield from _passes(facts.check)
    if not succeeded(step) or (step.status is Status.RUNNING and facts.action is Action.CHECK):
        return
    yield from (("did", facts.action), ("called", facts.action, facts.similar))
    yield from (("ran", (purpose,)) for purpose in facts.programs)
    yield from (
        ("got past", (purpose,)) for purpose in set(facts.programs) - {*facts.programs[-1:]}
    )
    yield "repeated", facts.arguments
    yield from (("saw", name) for name in facts.names)
    if facts.action is Action.CHECK:
        yield "checked"
    elif facts.action is Action.RUN:  # a script that names a file may have changed it
        yield from ((how, name) for name in facts.names for how in ("wrote", "scripted"))
        yield from (("ran on", name) for name in facts.names)
        yield from (("worked on", topic) for topic in facts.topics)


def _passes(check: Check) -> Iterator[Hashable]:
    if check.kind == "test" and (check.passed or check.ok):
        yield "tests ran"
    if check.ok:
        yield from (("passed", check.number), ("passed some", check.kind, check.scope))
        yield from (("passed on", check.kind, name) for name in check.scope)
        if not check.scope:
            yield "passed all", check.kind, check.runner
