"""Redacts the text that `keep` retains of a step."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

from msgspec.structs import replace

from ..model import (
    NO_RESULT,
    About,
    Action,
    Attachment,
    Body,
    Event,
    Excerpt,
    Gap,
    Keep,
    Kind,
    Observation,
    Outcome,
    Redacted,
    Result,
    SessionInfo,
    Step,
    Stop,
)
from ..normalize import private_key
from ..redact import Redactor, clean
from ..relative_paths import subfolders
from .joining import Joined

MOST_BRANCHES = 200  # switches that are kept of one session
LINE_LENGTH = 200
QUOTE_LENGTH = 500
DIALOGUE_LENGTH = 4000  # of the person's message, and of a turn's answer
REMARK_LENGTH = 600  # of any other message

_MESSAGES = (Kind.PROMPT, Kind.REPLY, Kind.CALL)
_ROOM_FOR_MARKERS = 40


def retain(joined: Joined, seen: Observation, keep: Keep, redactor: Redactor) -> Step:
    event = joined.event
    if keep is Keep.METADATA:
        seen = Observation(seen.facts)
    elif keep is Keep.EVIDENCE and event.kind is Kind.PROMPT:
        seen = replace(seen, quotes={})
    has_excerpt = keep in (Keep.EXCERPTS, Keep.FULL) and event.kind in _MESSAGES
    length = DIALOGUE_LENGTH if _is_dialogue(joined, seen) else REMARK_LENGTH
    paths, recorded_paths = _paths(seen, redactor)
    return Step(
        number=joined.number,
        kind=event.kind,
        place=event.place,
        facts=seen.facts,
        time=event.time,
        agent=joined.agent,
        parent=joined.parent,
        speaker=retain_name(event.speaker, redactor),
        stop=event.stop,
        attachments=_attachments(event.attachments, redactor),
        tool=retain_name(event.tool, redactor),
        call_id=retain_name(event.call_id, redactor),
        outcome=_outcome(event.result, redactor) if event.result else None,
        line=redactor.excerpt(seen.line, LINE_LENGTH) if seen.line else None,
        paths=paths,
        recorded_paths=() if recorded_paths == paths else recorded_paths,
        folder=retain_name(seen.folder, redactor),
        quotes={
            redactor.text(fact): redactor.excerpt(quote, QUOTE_LENGTH)
            for fact, quote in seen.quotes.items()
        },
        body=_body(event, redactor) if keep is Keep.FULL else None,
        text_place=joined.text_place,
        copied=event.copied,
        mid_turn=event.mid_turn,
        dismissed=event.dismissed,
        dismissed_risks=tuple(map(redactor.text, event.dismissed_risks)),
        excerpt=_excerpt(event.text, length, redactor) if has_excerpt else None,
    )


def _paths(
    seen: Observation, redactor: Redactor
) -> tuple[tuple[Redacted, ...], tuple[Redacted, ...]]:
    """The files' names, and their paths as recorded.

    A name is put together from parts of a command, where the text around them may mark a secret.
    If the name alone would show a word of such a secret, the recorded path takes its place.
    """
    names = [redactor.excerpt(path, LINE_LENGTH) for path in seen.paths]
    recorded = list(names)
    for at, sources in enumerate(seen.path_sources):
        recorded[at] = redactor.excerpt(sources[-1], LINE_LENGTH)
        for source in sources:
            raw = source.whole[source.start : source.end]
            shown = redactor.excerpt(source, QUOTE_LENGTH)
            if shown != raw and (_words(raw) - _words(shown)) & _words(names[at]):
                names[at] = recorded[at]
    return tuple(names), tuple(recorded)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text))


def _is_dialogue(joined: Joined, seen: Observation) -> bool:
    event = joined.event
    is_answer = event.kind is Kind.REPLY and event.stop is not Stop.CALLS and not joined.goes_on
    hands_in = seen.facts.action is Action.FINISH
    return joined.agent == 0 and (event.kind is Kind.PROMPT or is_answer or hands_in)


def _excerpt(text: str, length: int, redactor: Redactor) -> Redacted | None:
    """A short message whole, and the start and end of a long one."""
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    if end <= start:
        return None
    if end - start <= length:
        return redactor.excerpt(Excerpt(text, start, end), length)
    ending = length * 3 // 10
    opening = length - ending - _ROOM_FOR_MARKERS
    first = redactor.excerpt(Excerpt(text, start, start + opening), opening)
    last = redactor.excerpt(Excerpt(text, end - ending, end), length)
    return redactor.excerpt(Excerpt(f"{first.removesuffix('…')} … {last}"), length)


def retain_name(name: str | None, redactor: Redactor) -> Redacted | None:
    if not name:
        return None
    if len(name) <= LINE_LENGTH:
        return redactor.text(name)
    return redactor.excerpt(Excerpt(name), LINE_LENGTH)


def retain_session(
    about: About, branches: Sequence[tuple[str, float]], format: str, keep: Keep, redactor: Redactor
) -> SessionInfo:
    format = about.harness or format
    project = about.project or about.folder
    name = PureWindowsPath(project).name if project else None  # it reads either separator
    family = about.family or about.session
    has_words = keep in (Keep.EXCERPTS, Keep.FULL)
    kept = (
        f"{retain_name(' '.join(clean(name).split()), redactor)} {max(0, since) // 1:.0f}"
        for name, since in branches[-MOST_BRANCHES:]
        if keep is not Keep.METADATA
    )
    return SessionInfo(
        identity=private_key(format, about.session) if about.session else None,
        project_key=private_key(project) if project else None,
        project=retain_name(name and clean(name), redactor),
        folder=retain_name(clean(about.folder or ""), redactor)
        if keep is not Keep.METADATA
        else None,
        title=retain_name(clean(about.title or ""), redactor) if has_words else None,
        family=private_key(format, family) if family else None,
        branches=Redacted("\n".join(kept)) or None,
        subfolders=subfolders(about.folder or "", project or ""),
    )


def retain_gap(gap: Gap, redactor: Redactor) -> Gap:
    """Gaps are redacted too, since a v1 file or a third-party adapter can put any text in one."""
    return Gap(
        redactor.text(gap.kind), redactor.text(gap.statement), redactor.text(gap.how_to_fill)
    )


def _outcome(result: Result, redactor: Redactor) -> Outcome:
    return Outcome(
        status=result.status,
        place=None if result.status in NO_RESULT else result.place,
        exit_code=result.exit_code,
        time=result.time,
        attachments=_attachments(result.attachments, redactor),
    )


def _attachments(found: tuple[Attachment, ...], redactor: Redactor) -> tuple[Attachment, ...]:
    return tuple(Attachment(retain_name(each.type, redactor) or "", each.size) for each in found)


def _body(event: Event, redactor: Redactor) -> Body:
    def whole(text: str) -> Redacted | None:
        return redactor.text(text) if text else None

    return Body(
        text=whole(event.text),
        thinking=whole(event.thinking),
        arguments=None if event.arguments is None else redactor.json(event.arguments),
        action=event.action,
        result=whole(event.result.text) if event.result else None,
    )
