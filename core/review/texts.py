"""A step's own words, as a model is shown them and may quote them."""

import re
from collections.abc import Iterator

from ..model import Body, Json, Step

# A tag would close the record's frame. `@path` would make Claude Code attach that file.
_ACTIVE = re.compile(r"<(?=\s*/?\s*record)|@", re.IGNORECASE)
_ESCAPES = {"<": r"\u003c", "@": r"\u0040"}


def texts(step: Step) -> dict[str, str]:
    """All that is stored of a step's words, by what they are."""
    body = step.body or Body()
    found = {
        "text": body.text or step.excerpt,
        "arguments": "\n".join(_lines("", body.arguments or {})) or step.line,
        "result": body.result,
    }
    if step.body is None:
        found["excerpts"] = "\n".join(dict.fromkeys(step.quotes.values()))
    return {name: text for name, text in found.items() if text}


def flat(text: str) -> str:
    return " ".join(text.split())


def escaped(text: str) -> str:
    return _ACTIVE.sub(lambda found: _ESCAPES[found[0]], text)


def unescaped(text: str) -> str:
    for character, escape in _ESCAPES.items():
        text = text.replace(escape, character)
    return text


def clipped(text: str, length: int) -> str:
    """Both ends, since a result's verdict and a reply's conclusion tend to come last."""
    end = length // 3
    return text if len(text) <= length else f"{text[: length - end]} … {text[-end:]}"


def _lines(name: str, value: Json) -> Iterator[str]:
    """Arguments as plain lines. As JSON inside JSON they would be escaped twice."""
    if isinstance(value, dict):
        yield from (line for key, item in value.items() for line in _lines(key, item))
    elif isinstance(value, list):
        yield from (line for item in value for line in _lines(name, item))
    else:
        yield f"{name}: {value}"
