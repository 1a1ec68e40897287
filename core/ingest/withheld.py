"""Takes out of a stored run the words that an export, or a lower level, leaves behind."""

import re
from collections.abc import Iterable
from itertools import groupby

from msgspec.structs import replace

from ..model import Action, Citation, Keep, Kind, Redacted, Review, ReviewedIncident, Run, Step

RUN_OF_WORDS = 4  # fewer are shared by any two texts on one subject, unless they are quoted
# The facts whose quotes come from a tool or the harness. Any other is taken for a message's.
_NO_PROSE = ("failure", "check", "uncommitted", "instruction", "approval")
_WORD = re.compile(r"\w+")
_QUOTED = re.compile(r"""(?<!\w)["'\u201c\u2018](.+?)["'\u201d\u2019](?!\w)""")

NO_STATEMENT = Redacted("A model reported this. Its words are not kept at this level.")


def at_level(run: Run, keep: Keep) -> Run:
    """A run that was loaded without its bodies, with no more text than `keep` allows."""
    if not Keep.EXCERPTS.exceeds(keep):
        return _with_level(run, keep)
    steps = (
        replace(step, excerpt=None, quotes={} if step.kind is Kind.PROMPT else step.quotes)
        for step in run.steps
    )
    run = replace(
        run,
        steps=tuple(steps),
        reviews=without_prompts(run).reviews,
        session=replace(run.session, title=None),
    )
    return _with_level(_without_text(run) if keep is Keep.METADATA else run, keep)


def _with_level(run: Run, keep: Keep) -> Run:
    return (
        replace(run, header=replace(run.header, keep=keep))
        if run.header.keep.exceeds(keep)
        else run
    )


def _without_text(run: Run) -> Run:
    def emptied(each: ReviewedIncident) -> ReviewedIncident:
        return replace(each, quote=None, statement=NO_STATEMENT)

    steps = (
        replace(step, line=None, paths=(), recorded_paths=(), folder=None, quotes={})
        for step in run.steps
    )
    return replace(
        run,
        steps=tuple(steps),
        reviews=tuple(review.mapped(emptied) for review in run.reviews),
        experiments=tuple(replace(each, command=Redacted("COMMAND")) for each in run.experiments),
        session=replace(run.session, folder=None, branches=None),
    )


def without_prompts(run: Run) -> Run:
    prompts = [step.excerpt for step in run.steps if step.kind is Kind.PROMPT and step.excerpt]
    reviews = tuple(_review_without(review, prompts, run) for review in run.reviews)
    return replace(run, steps=tuple(map(_step_without, run.steps)), reviews=reviews)


def without_uncited_prose(run: Run, citations: Iterable[Citation]) -> Run:
    """Of all that was said, only the cited quotes. No rule reads the rest."""
    cited = {(citation.step, citation.quote) for citation in citations}

    def quotes(step: Step) -> dict[str, Redacted]:
        return {
            fact: quote
            for fact, quote in step.quotes.items()
            if fact in _NO_PROSE or (step.number, quote) in cited
        }

    steps = (replace(step, excerpt=None, quotes=quotes(step)) for step in run.steps)
    return replace(run, steps=tuple(steps))


def _step_without(step: Step) -> Step:
    if step.kind is Kind.PROMPT:
        return replace(step, excerpt=None, body=None, quotes={})
    if not _has_a_typed_result(step):
        return step
    quotes = {fact: quote for fact, quote in step.quotes.items() if fact not in _NO_PROSE}
    return replace(step, body=step.body and replace(step.body, result=None), quotes=quotes)


def _has_a_typed_result(step: Step) -> bool:
    """An answer to a question is the person's words, and so is the reason for a rejection."""
    return step.facts.action is Action.ASK or step.rejected


def _review_without(review: Review, prompts: list[Redacted], run: Run) -> Review:
    """A review may quote a prompt, and its statements may repeat any."""

    def without(each: ReviewedIncident) -> ReviewedIncident:
        is_typed = any(
            step.kind is Kind.PROMPT
            or (_has_a_typed_result(step) and (each.quote or "") not in (step.line or ""))
            for step in run.steps[each.step - 1 : each.step]
        )
        statement = without_repeats(each.statement, prompts)
        return replace(each, statement=statement, quote=None if is_typed else each.quote)

    return review.mapped(without)


def without_newly_hidden(run: Run, later: Run) -> Run:
    """A review may repeat a secret that only a later reading of its session knows to be one."""
    was, now = (
        dict(zip(each.step_keys, map(_text, each.steps), strict=True)) for each in (run, later)
    )
    marked = (text for key, text in was.items() if "[REDACTED" in now.get(key, ""))
    hidden = set(_WORD.findall(" ".join(marked))) - set(_WORD.findall(" ".join(now.values())))
    hidden = {word for word in hidden if len(word) > 3}  # a marker's number may have changed

    def cut(text: str) -> Redacted:
        return Redacted(_WORD.sub(lambda word: "…" if word[0] in hidden else word[0], text))

    def without(each: ReviewedIncident) -> ReviewedIncident:
        return replace(each, statement=cut(each.statement), quote=each.quote and cut(each.quote))

    return replace(run, reviews=tuple(review.mapped(without) for review in run.reviews))


def _text(step: Step) -> str:
    return " ".join([step.line or "", step.excerpt or "", *step.quotes.values()])


def without_repeats(sentence: Redacted, prompts: Iterable[str]) -> Redacted:
    """With an ellipsis for each run of words, and each quotation, that stands in a prompt."""
    typed = "\n".join(map(_spaced, prompts))
    found = list(_WORD.finditer(sentence))
    runs = zip(found, found[RUN_OF_WORDS - 1 :], strict=False)
    spans = [(first.start(), last.end()) for first, last in runs]
    spans += (quotation.span(1) for quotation in _QUOTED.finditer(sentence))
    hidden = {
        at for start, end in spans if _spaced(sentence[start:end]) in typed
        for at in range(start, end)
    }  # fmt: skip
    stretches = groupby(enumerate(sentence), key=lambda pair: pair[0] in hidden)
    kept = ("…" if hide else "".join(letter for _, letter in same) for hide, same in stretches)
    return Redacted("".join(kept))


def _spaced(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.casefold()))} "
