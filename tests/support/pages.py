"""Runs for the page, with diagnoses that do not depend on the rules."""

from rundebug.core.model import (
    Action,
    Body,
    Charge,
    Citation,
    Diagnosis,
    Facts,
    Failure,
    FailureClass,
    Header,
    Incident,
    Keep,
    Kind,
    Outcome,
    Place,
    Run,
    Status,
    Step,
    Tokens,
    Verdict,
    totals_of,
)


def citing(run, *quotes):
    """A diagnosis whose one hypothesis cites these pairs of a step and a quote."""
    evidence = tuple(Citation(step, None, 1, "", None, quote) for step, quote in quotes)
    guess = Incident(
        kind="guess",
        title="Guess",
        statement="It broke.",
        evidence=evidence,
        check="Look.",
        fix="Mend it.",
    )
    return Diagnosis(
        run.id, None, "v1", Verdict.FAILED, "It failed.", totals_of(run), (), (guess,), ()
    )


def long_run(count, turn_length):
    """Commands with twenty lines of output each. Every hundredth step fails."""
    steps = tuple(_step(number, turn_length) for number in range(1, count + 1))
    charges = tuple(Charge(Tokens(9000 + 7 * n, 50), n, cost_usd=0.01) for n in range(1, count + 1))
    return Run("7f3a9c01", "digest", Header("v1", Keep.FULL, 1, charges=charges), steps)


def _step(number, turn_length):
    place, time = Place(number), 3.0 * number
    if number % turn_length == 1:
        return Step(number, Kind.PROMPT, place, Facts(), time, body=Body(text=f"Task {number}."))
    fails, command = number % 100 == 0, f"make part-{number}"
    output = "".join(f"compiling unit {line} of part {number}\n" for line in range(20))
    return Step(
        number,
        Kind.CALL,
        place,
        Facts(Action.RUN, failure=Failure(FailureClass.OTHER, 1) if fails else None),
        time,
        tool="terminal",
        outcome=Outcome(Status.ERROR if fails else Status.OK, place, time=time + 1),
        line=command,
        body=Body(arguments={"command": command}, result=output),
    )
