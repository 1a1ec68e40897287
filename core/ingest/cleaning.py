"""Clean an event's text once, so that the observer and the redactor see the same characters."""

from msgspec.structs import replace

from ..model import Event, Excerpt, Json, Observation
from ..redact import clean

DEEPEST = 40  # arguments are often JSON inside a string, which the limit on records cannot see


def cleaned(event: Event) -> Event:
    return replace(
        event,
        text=clean(event.text),
        thinking=clean(event.thinking),
        speaker=event.speaker and clean(event.speaker),
        call_id=event.call_id and clean(event.call_id),
        parent_call=event.parent_call and clean(event.parent_call),
        tool=event.tool and clean(event.tool),
        arguments=cleaned_json(event.arguments),
        result=event.result and replace(event.result, text=clean(event.result.text)),
        observed=event.observed and _cleaned_observation(event.observed),
    )


def cleaned_json(value: Json, depth: int = 0) -> Json:
    if isinstance(value, str):
        return clean(value)
    if not isinstance(value, dict | list):
        return value
    if depth == DEEPEST:
        return "[nested too deeply]"
    if isinstance(value, list):
        return [cleaned_json(each, depth + 1) for each in value]
    return {clean(key): cleaned_json(each, depth + 1) for key, each in value.items()}


def _cleaned_observation(carried: Observation) -> Observation:
    """What an export carries are whole strings, so no offsets move."""
    return Observation(
        carried.facts,
        carried.line and Excerpt(clean(carried.line.whole)),
        tuple(Excerpt(clean(path.whole)) for path in carried.paths),
        {clean(fact): Excerpt(clean(quote.whole)) for fact, quote in carried.quotes.items()},
    )
