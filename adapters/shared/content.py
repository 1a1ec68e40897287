"""Nested content: a message's parts, and a subagent's items."""

from collections.abc import Iterable, Iterator

from ...core.model import About, Attachment, Event, Item, Json, Stop, Usage
from .values import Record, as_dict, as_list, as_str, as_text, dig, joined

BINARY_PARTS = (
    *("image", "image_url", "input_image", "document", "file", "input_file"),
    *("audio", "input_audio"),
)
HIDDEN_PARTS = ("thinking", "reasoning")
NO_REPLY = ("(empty)", "(no content)")  # what Hermes and Claude Code store for an empty reply
STOPS = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence"), Stop.DONE),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), Stop.CALLS),
    **dict.fromkeys(("pause_turn", "incomplete"), Stop.CALLS),
    **dict.fromkeys(("length", "max_tokens", "model_context_window_exceeded"), Stop.LENGTH),
    **dict.fromkeys(("refusal", "content_filter", "safety"), Stop.REFUSAL),
}


def text_of(content: Json) -> str:
    """The words in some content. Data that is no list of parts is given as JSON."""
    if not isinstance(content, list) or not all(map(_is_part, content)):
        return as_text(content)
    return joined(map(_words, content))


def reply_text(content: Json) -> str:
    text = text_of(content)
    return "" if text.strip() in NO_REPLY else text


def attachments_of(content: Json) -> tuple[Attachment, ...]:
    parts = map(as_dict, as_list(content))
    return tuple(_attachment(part) for part in parts if part.get("type") in BINARY_PARTS)


def attachments_named(files: Iterable[Record], type_key: str) -> tuple[Attachment, ...]:
    """For a harness that lists files apart from the content."""
    return tuple(Attachment(file.text(type_key) or "file") for file in files)


def stop_of(reason: Json) -> Stop | None:
    return STOPS.get(as_text(reason).lower())


def _is_part(part: Json) -> bool:
    return isinstance(part, str) or (isinstance(part, dict) and ("type" in part or "text" in part))


def _words(part: Json) -> str | None:
    if isinstance(part, str):
        return part
    if part.get("type") in HIDDEN_PARTS:
        return None
    return as_str(part.get("text")) or as_str(part.get("refusal"))


def _attachment(part: dict[str, Json]) -> Attachment:
    holder = as_dict(part.get("source")) or as_dict(part.get("input_audio")) or part
    media_type = as_str(holder.get("media_type")) or as_str(holder.get("mimeType"))
    data = as_str(holder.get("data"))
    url = as_str(part.get("image_url")) or as_str(dig(part, "image_url", "url")) or ""
    if url.startswith("data:"):
        media_type, _, data = url.removeprefix("data:").partition(";base64,")
    if not data:
        return Attachment(part["type"])
    return Attachment(media_type or part["type"], len(data.rstrip("=")) * 3 // 4)


def of_subagent(items: Iterable[Item], agent: str, parent_call: str | None) -> Iterator[Item]:
    """Give a subagent these items, but for those that a subagent of its own already has."""
    for item in items:
        if isinstance(item, About):  # the run is its parent's session
            continue
        if isinstance(item, Event | Usage) and item.agent is None:
            item.agent = agent
            if isinstance(item, Event):
                item.parent_call = parent_call
        yield item
