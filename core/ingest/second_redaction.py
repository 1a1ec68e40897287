"""The second redaction, at export: today's rules and settings, over a run stored earlier."""

from collections import Counter

import msgspec
from msgspec.structs import replace

from ..model import Attachment, Body, Redacted, Run, Step
from ..redact import Redactor
from .retain import retain_gap


def redact_again(run: Run, redactor: Redactor) -> Run:
    for step in run.steps:
        shown = (step.tool, step.call_id, step.line, step.paths, list(step.quotes.values()))
        redactor.learn(msgspec.json.decode(msgspec.json.encode((shown, step.body))))
    steps = tuple(_step(step, redactor) for step in run.steps)
    experiments = tuple(
        replace(each, command=redactor.text(each.command), statement=redactor.text(each.statement))
        for each in run.experiments
    )
    header = replace(
        run.header,
        gaps=tuple(retain_gap(gap, redactor) for gap in run.header.gaps),
        charges=tuple(
            replace(charge, model=_text(charge.model, redactor)) for charge in run.header.charges
        ),
        redactions=dict(Counter(run.header.redactions) + Counter(redactor.counts)),
    )
    return replace(run, header=header, steps=steps, experiments=experiments)


def _step(step: Step, redactor: Redactor) -> Step:
    def attachments(found: tuple[Attachment, ...]) -> tuple[Attachment, ...]:
        return tuple(replace(each, type=redactor.text(each.type)) for each in found)

    outcome = step.outcome
    return replace(
        step,
        speaker=_text(step.speaker, redactor),
        attachments=attachments(step.attachments),
        tool=_text(step.tool, redactor),
        call_id=_text(step.call_id, redactor),
        outcome=outcome and replace(outcome, attachments=attachments(outcome.attachments)),
        line=_text(step.line, redactor),
        paths=tuple(map(redactor.text, step.paths)),
        quotes={fact: redactor.text(quote) for fact, quote in step.quotes.items()},
        body=step.body and _body(step.body, redactor),
    )


def _body(body: Body, redactor: Redactor) -> Body:
    return replace(
        body,
        text=_text(body.text, redactor),
        thinking=_text(body.thinking, redactor),
        arguments=body.arguments and redactor.json(body.arguments),
        result=_text(body.result, redactor),
    )


def _text(text: Redacted | None, redactor: Redactor) -> Redacted | None:
    return text and redactor.text(text)
