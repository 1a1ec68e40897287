"""Places to look in any run: where it began its work, failed, guessed and concluded."""

from collections.abc import Sequence

from ...model import Action, Citation, Confidence, Kind, Status, Step, Tag
from ..faults import Fault, cite, cite_all
from ..index import after
from ..wording import failed, named, remedy, sentence

MOST_SUSPECTS = 3
NEW_WORDS = 50  # about a paragraph: more than a message that only passes the task on


def suspect(
    kind: str, title: str, statement: str, evidence: list[Citation], check: str, fix: str
) -> Fault:
    return Fault(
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


def crash(steps: list[Step]) -> list[Fault]:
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


def first_write(steps: list[Step]) -> list[Fault]:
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


def groundwork(steps: list[Step]) -> list[Fault]:
    """The first steps that work something out or bring something in, then what took it up."""
    moves = [step for step in steps if not step.message.restates]
    weighty = [s for s in moves if s.facts.action is Action.RUN or s.message.new_words >= NEW_WORDS]
    if not weighty and not any(step.facts.action is Action.EDIT for step in steps):
        weighty = moves[:1]
    sequel = after(steps, weighty[0]) if weighty else None
    return [_built_on(step) for step in (*weighty[:MOST_SUSPECTS], sequel) if step]


def first_failure(steps: list[Step]) -> list[Fault]:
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


def assumption(steps: list[Step]) -> list[Fault]:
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


def first_reading(steps: list[Step]) -> list[Fault]:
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


def opening(steps: list[Step]) -> list[Fault]:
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


def ending(steps: list[Step]) -> list[Fault]:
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


def _built_on(step: Step) -> Fault:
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
