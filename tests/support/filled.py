"""A run and a diagnosis with one text in every field that a view can print."""

from rundebug.core.model import (
    Action,
    Attachment,
    Body,
    Charge,
    Citation,
    Diagnosis,
    Experiment,
    Facts,
    Failure,
    FailureClass,
    Finding,
    Gap,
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


def filled_with(text):
    place = Place(1, pointer=text, part=text)
    prompt = Step(1, Kind.PROMPT, place, Facts(), time=0, speaker=text, body=Body(text=text))
    call = Step(
        2,
        Kind.CALL,
        place,
        Facts(Action.RUN, files=(1,), result_size=9000, failure=Failure(FailureClass.OTHER, 1)),
        time=1,
        attachments=(Attachment(text),),
        tool=text,
        call_id=text,
        outcome=Outcome(Status.ERROR, place, time=2),
        line=text,
        paths=(text,),
        recorded_paths=(text,),
        folder=text,
        quotes={"failure": text},
        body=Body(text=text, thinking=text, arguments={text: text}, result=text),
    )
    reply = Step(3, Kind.REPLY, place, Facts(), time=3, quotes={"claim": text})
    reaction = Step(4, Kind.PROMPT, place, Facts(), time=4, excerpt=text)
    repair = Step(5, Kind.REPLY, place, Facts(), time=5, excerpt=text)
    gaps = (Gap(text, text, text),)
    charges = tuple(Charge(Tokens(5000, 10), step, model=text) for step in (2, 3))
    header = Header(text, Keep.FULL, 1, gaps, charges, redactions={text: 1})
    run = Run(
        "7f3a9c01", text, header, (prompt, call, reply, reaction, repair), (Experiment(text, text),)
    )
    cited = tuple(Citation(step, text, 1, text, text, text) for step in (2, 3))
    told = {"kind": text, "title": text or "-", "statement": text}
    guess = Incident(evidence=cited, against=cited, check=text, fix=text, tested="refuted", **told)
    findings = tuple(Finding(text, text, recovered, cited) for recovered in (False, True))
    said = [Citation(step, text, 1, text, text, text) for step in (4, 5)]
    incidents = (
        Incident(turn=1, evidence=cited, reaction=said[0], mended_in_turn=2, cost_usd=1, **told),
        Incident(turn=2, evidence=(said[1],), **told),
    )
    return run, Diagnosis(
        run.id,
        text,
        text,
        Verdict.FAILED,
        text,
        totals_of(run),
        findings,
        (guess, guess),
        gaps,
        incidents,
    )
