"""Places to look when the user knows that the result is wrong, and no rule says why.

Nothing here is evidence of a fault. These are the steps that a wrong result most often comes
from, in a fixed order, each with the reason for looking at it.
"""

from collections.abc import Sequence
from typing import TypeAlias

from ..model import (
    Action,
    Citation,
    Confidence,
    FileChange,
    Incident,
    Kind,
    Role,
    Status,
    Step,
    Tag,
)
from ..words import steps
from .index import Index, after
from .wording import (
    TAMPERINGS,
    check_of,
    cite,
    cite_all,
    failed,
    file_of,
    named,
    outcome_of,
    remedy,
    sentence,
)

MOST_SUSPECTS = 3
NEW_WORDS = 50  # about a paragraph: more than a message that only passes the task on

Edits: TypeAlias = list[tuple[Step, FileChange]]  # of one file, in order

_UNCHECKABLE = {
    Role.PROSE: ("An edit to a document", "Running code does not check what it says."),
    Role.TEST: ("An edit to a test", "A test that expects the wrong thing passes too."),
}


def suspects(index: Index, incidents: Sequence[Incident]) -> list[Incident]:
    """Best first, each with a decisive step of its own."""
    files = changed_files(index)
    others = _in_coding(index, files) if files else _in_other_work(index)
    # Without edits, an incident that was mended has left nothing behind.
    incidents = [each for each in incidents if files or each.mended_in_turn is None]
    distinct: dict[int, Incident] = {}
    for place in (*_in_incidents(incidents), *others):
        distinct.setdefault(place.step, place)
    return list(distinct.values())


def _in_incidents(incidents: Sequence[Incident]) -> list[Incident]:
    """Those that were never mended lead, and then the latest."""
    ordered = sorted(incidents, key=lambda each: (each.mended_in_turn is not None, -each.turn))
    return [
        suspect(
            "incident",
            f"Turn {each.turn}: {each.title.lower()}",
            each.statement,
            list(each.evidence),
            f"See whether what went wrong at step {each.evidence[0].step} was wholly put right.",
            f"Take the work up again from turn {each.turn}.",
        )
        for each in ordered
    ]


def _in_coding(index: Index, files: list[Incident]) -> list[Incident]:
    """The result is the edits. Failures are the ordinary way there, unless they still stand."""
    start = latest_work(index)
    steps = own_steps(index.run.steps[start:])
    # A check's result is already told with the edits before it.
    standing = [s for s in steps if s.number not in index.recovery and not s.facts.check]
    return [
        *crash(steps),
        *changed_check(index, start),
        *files[:2],
        *first_failure(standing),
        *files[2:],
        *assumption(steps),
        *ending(steps),
    ]


def _in_other_work(index: Index) -> list[Incident]:
    """A run builds on its first mistake and seldom goes back to it, so early steps come first."""
    steps = own_steps(index.run.steps)
    early = groundwork(steps)
    return [
        *crash(steps),
        *first_write(steps),
        *early[:1],
        *first_failure(steps),
        *assumption(steps),
        *first_reading(steps),
        *early[1:],
        *opening(steps),
        *ending(steps),
    ]


def suspect(
    kind: str, title: str, statement: str, evidence: list[Citation], check: str, fix: str
) -> Incident:
    return Incident(
        kind=f"suspect_{kind}",
        title=title,
        statement=statement,
        evidence=evidence,
        confidence=Confidence.LOW,
        check=check,
        fix=fix,
    )


def own_steps(steps: Sequence[Step]) -> list[Step]:
    """What the model said and did."""
    return [s for s in steps if s.kind is Kind.CALL or (s.kind is Kind.REPLY and s.facts.size)]


def crash(steps: list[Step]) -> list[Incident]:
    return [
        suspect(
            "crash",
            "The run ends on a stack trace",
            "The last message holds a stack trace, so the work may have been cut short.",
            [cite(step, "crash")],
            "See whether the answer had been found before the exception.",
            "Remove the cause that the exception names, and run the task again.",
        )
        for step in steps[-1:]
        if step.message.crashes
    ]


def first_write(steps: list[Step]) -> list[Incident]:
    """Where the work is done through an API, its result is what these calls changed."""
    writes = [s for s in steps if s.facts.action is Action.EDIT and not s.facts.files]
    return [
        suspect(
            "action",
            "The first call that changes something",
            f"{sentence(named(step))} is the first to act on what the agent had understood.",
            cite_all(*writes),
            f"Compare the arguments of step {step.number} with what was asked for and agreed.",
            "If they differ, undo the change, and have the agent confirm such calls first.",
        )
        for step in writes[:1]
        if not step.facts.shell
    ]


def groundwork(steps: list[Step]) -> list[Incident]:
    """The first steps that work something out or bring something in, then what took it up."""
    moves = [step for step in steps if not step.message.restates]
    weighty = [s for s in moves if s.facts.action is Action.RUN or s.message.new_words >= NEW_WORDS]
    if not weighty and not any(step.facts.action is Action.EDIT for step in steps):
        weighty = moves[:1]
    sequel = after(steps, weighty[0]) if weighty else None
    return [_built_on(step) for step in (*weighty[:MOST_SUSPECTS], sequel) if step]


def first_failure(steps: list[Step]) -> list[Incident]:
    """A denial is its user's decision."""
    failures = [s for s in steps if s.facts.failure and s.status is not Status.DENIED]
    return [
        suspect(
            "failure",
            "A call that failed on the way",
            f"{sentence(named(step))} {failed(step)}, and the agent may have gone on without "
            "what it was for.",
            [cite(step), *cite_all(after(steps, step))],
            f"See whether a later step supplies what step {step.number} was meant to.",
            remedy(step, f", then redo the work from step {step.number}."),
        )
        for step in failures[:1]
    ]


def assumption(steps: list[Step]) -> list[Incident]:
    guesses = [s for s in steps if Tag.ASSUMES in s.message.tags and not s.message.restates]
    return [
        suspect(
            "assumption",
            "An assumption or a stand-in",
            "The agent speaks of something assumed, simulated or put in place of the real thing.",
            [cite(step, "assumption")],
            "Find the real value. If it is the same, look elsewhere.",
            f"Give the agent the real value, and redo the work from step {step.number}.",
        )
        for step in guesses[:1]
    ]


def first_reading(steps: list[Step]) -> list[Incident]:
    """A misread result looks like any other, so the reply can only be held against it."""
    source = None
    for step in steps:
        if step.kind is Kind.REPLY and source:
            return [
                suspect(
                    "reading",
                    "The first conclusion drawn from a result",
                    f"This reply follows {named(source)}, and may misread what came back.",
                    cite_all(step, source),
                    f"Hold step {step.number} against the result of step {source.number}.",
                    "If they disagree, quote the result to the agent and ask again.",
                )
            ]
        if step.facts.result_size:
            source = step
    return []


def opening(steps: list[Step]) -> list[Incident]:
    return [
        suspect(
            "start",
            "How the task was first taken up",
            "A request that is misunderstood here stays misunderstood.",
            [cite(step)],
            f"Compare step {step.number} with the request. If they agree, look further on.",
            "Say in the request what was missed, and start again.",
        )
        for step in steps[:1]
    ]


def ending(steps: list[Step]) -> list[Incident]:
    return [
        suspect(
            "end",
            "The last message",
            "The work may be sound up to here, and its result reported wrongly or too soon.",
            [cite(step)],
            f"Compare step {step.number} with what the steps before it found.",
            "Name what is wrong or missing, and let the agent go on from here.",
        )
        for step in steps[-1:]
        if step.facts.message
    ]


def _built_on(step: Step) -> Incident:
    if step.kind is Kind.CALL:
        title = "An early call that the work builds on"
        statement = f"If {named(step)} asks the wrong question, what follows inherits its answer."
        check = f"Read step {step.number}: does it get what the request needs, from real data?"
    else:
        title = "An early statement that the work builds on"
        statement = "If what this message brings in is wrong or incomplete, so is what follows."
        check = f"Verify what step {step.number} states against a source of your own."
    fix = f"Correct step {step.number}, and redo the work from there."
    return suspect("groundwork", title, statement, [cite(step)], check, fix)


def latest_work(index: Index) -> int:
    """How many steps come before the last turn that edited the project. Without one, none."""
    return max((_turn_start(index, edits[-1][0]) for edits in _files(index)), default=0)


def changed_files(index: Index) -> list[Incident]:
    """The latest turn's files lead, and of those the most rewritten code. Tests come last."""

    def rank(edits: Edits) -> tuple[int, ...]:
        step, change = edits[-1]
        written = sum(each.facts.size // len(each.facts.changed) for each, _ in edits)
        aside = change.role is Role.PROSE, _is_tool(index, change)
        return change.role is Role.TEST, -_turn_start(index, step), *aside, -written

    return [
        _changed_file(index, edits) for edits in sorted(_files(index), key=rank)[:MOST_SUSPECTS]
    ]


def changed_check(index: Index, start: int) -> list[Incident]:
    """A check that was changed while it failed may now agree with a wrong result."""
    failed = next((s for s in index.checks if s.number > start and s.facts.failure), None)
    if failed is None:
        return []
    return [
        suspect(
            "check",
            "A check was changed after one failed",
            f"The agent {TAMPERINGS[change.tampering]} {file_of(step, change)}, "
            "so a later pass says less than it seems to.",
            [cite(step), cite(failed, "check")],
            f"Undo step {step.number} and run the check. If it passes, look elsewhere.",
            "If the old check was right, restore it and change the code.",
        )
        for step in index.edits
        for change in step.facts.changes
        if change.tampering and step.number > failed.number and not index.created(change)
    ][:1]


def _files(index: Index) -> list[Edits]:
    """For each file of the project, its edits in the last turn that had any."""
    files = []
    for history in index.history.values():
        last, change = history[-1]
        if change.role is not Role.SCRATCH and not (change.deletes and index.created(change)):
            start = _turn_start(index, last)
            files.append([(step, each) for step, each in history if step.number > start])
    return files


def _turn_start(index: Index, step: Step) -> int:
    return min(index.turn(step).own[0].number, step.number) - 1


def _is_tool(index: Index, change: FileChange) -> bool:
    """A script that the agent wrote and then ran is more often its tool than its product."""
    uses = index.touching.get(change.name, [])
    return index.created(change) and any(step.facts.action is Action.RUN for step in uses)


def _changed_file(index: Index, edits: Edits) -> Incident:
    (first, change), (last, latest) = edits[0], edits[-1]
    file = file_of(first, change) if first.paths else "A file"
    where = steps((step.number for step, _ in edits), limit=3)
    done = f"deleted at step {last.number}" if latest.deletes else f"changed at {where}"
    verification = _verification(index, last) if change.role is Role.CODE else None
    title, checked = _UNCHECKABLE.get(change.role) or _checked(verification)
    fix = "Have the agent write a test that fails on the wrong result, then mend it."
    return suspect(
        "edit",
        title,
        f"{file} was {done}. {checked}",
        [cite(first), *cite_all(verification, fact="check"), cite(last)],
        f"Compare the change at step {first.number} with what you asked for.",
        fix if change.role is Role.CODE else "Show the agent the passage that is wrong.",
    )


def _verification(index: Index, edit: Step) -> Step | None:
    """The most telling thing that ran once this edit was made: tests, another check, anything."""
    checks = [step for step in index.checks if step.number >= edit.number]
    tests = [step for step in checks if step.facts.check and step.facts.check.kind == "test"]
    return (tests or checks)[-1] if checks else index.first_run_after(edit)


def _checked(verification: Step | None) -> tuple[str, str]:
    """A title for an edit to code, and a sentence on how far it was checked."""
    untested = "An edit with no test after it"
    if verification is None:
        return "An edit that nothing checked", "Nothing was run afterwards."
    check, run = (
        verification.facts.check,
        f"The {check_of(verification)} at step {verification.number}",
    )
    if check is None:
        return untested, "No result of a test, build or linter follows."
    if not check.ok:
        return "An edit before a failing check", f"{run} {outcome_of(verification)}."
    if check.kind != "test":
        return untested, f"{run} passed, but no test result follows."
    return "An edit that the tests let through", f"{run} passed, so it misses any fault there."
