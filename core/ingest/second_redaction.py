"""Redacts a stored run again, by today's rules and settings."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PureWindowsPath

import msgspec
from msgspec.structs import replace

from ..model import Attachment, Body, Redacted, Review, ReviewedIncident, Run, Step
from ..redact import Redactor
from ..redact.identities import Authors, Hosts, Owners
from ..redact.presidio import Identifiers, People
from ..redact.spans import Finder
from ..relative_paths import shortener
from .retain import retain_gap


def learn_stored(run: Run, redactor: Redactor) -> None:
    for step in run.steps:
        shown = (step.tool, step.call_id, step.line, *step.paths, *step.quotes.values())
        redactor.learn(*shown, *step.recorded_paths, step.excerpt, msgspec.to_builtins(step.body))


def redact_again(run: Run, redactor: Redactor) -> Run:
    learn_stored(run, redactor)
    steps = tuple(_step_again(step, redactor) for step in run.steps)
    experiments = tuple(
        replace(each, command=redactor.text(each.command), statement=redactor.text(each.statement))
        for each in run.experiments
    )
    header = replace(
        run.header,
        gaps=tuple(retain_gap(gap, redactor) for gap in run.header.gaps),
        charges=tuple(
            replace(charge, model=_optional(charge.model, redactor))
            for charge in run.header.charges
        ),
        version=_optional(run.header.version, redactor),
        redactions=dict(Counter(run.header.redactions) + Counter(redactor.counts)),
    )
    reviews = tuple(_review_again(review, redactor) for review in run.reviews)
    session = replace(  # after the header, whose counts are exported
        run.session,
        project=_optional(run.session.project, redactor),
        folder=_optional(run.session.folder, redactor),
        title=_optional(run.session.title, redactor),
        branches=_optional(run.session.branches, redactor),
    )
    return replace(
        run, header=header, steps=steps, experiments=experiments, reviews=reviews, session=session
    )


def _review_again(review: Review, redactor: Redactor) -> Review:
    def again(each: ReviewedIncident) -> ReviewedIncident:
        quote = _optional(each.quote, redactor)
        return replace(each, quote=quote, statement=redactor.text(each.statement))

    return replace(review.mapped(again), model=redactor.text(review.model))


def _step_again(step: Step, redactor: Redactor) -> Step:
    def attachments(found: tuple[Attachment, ...]) -> tuple[Attachment, ...]:
        return tuple(replace(each, type=redactor.text(each.type)) for each in found)

    outcome = step.outcome
    return replace(
        step,
        speaker=_optional(step.speaker, redactor),
        attachments=attachments(step.attachments),
        tool=_optional(step.tool, redactor),
        call_id=_optional(step.call_id, redactor),
        outcome=outcome and replace(outcome, attachments=attachments(outcome.attachments)),
        line=_optional(step.line, redactor),
        paths=tuple(map(redactor.text, step.paths)),
        recorded_paths=tuple(map(redactor.text, step.recorded_paths)),
        folder=step.folder and redactor.text(step.folder),
        quotes={fact: redactor.text(quote) for fact, quote in step.quotes.items()},
        body=step.body and _body_again(step.body, redactor),
        excerpt=_optional(step.excerpt, redactor),
    )


def _body_again(body: Body, redactor: Redactor) -> Body:
    return replace(
        body,
        text=_optional(body.text, redactor),
        thinking=_optional(body.thinking, redactor),
        arguments=body.arguments and redactor.json(body.arguments),
        result=_optional(body.result, redactor),
    )


def _optional(text: Redacted | None, redactor: Redactor) -> Redacted | None:
    return text and redactor.text(text)


def export_finders(runs: Sequence[Run], names: bool = False) -> list[Finder]:
    """They have yet to be shown the runs' text."""
    authors, projects, folders = Authors(), set[str | None](), set[str]()
    for run in runs:
        projects |= {run.session.project, PureWindowsPath(run.session.folder or "").name}
        relative = shortener(run)
        for step in run.steps:
            paths = (PureWindowsPath(relative(path)) for path in step.paths)  # either separator
            folders.update(part for path in paths if not path.root for part in path.parts)
            if step.line and step.body and step.body.result:
                authors.learn_output(step.line, step.body.result)
    finders: list[Finder] = [Hosts(), Owners(filter(None, projects), folders), authors]
    return [*finders, Identifiers(), *([People()] if names else [])]
