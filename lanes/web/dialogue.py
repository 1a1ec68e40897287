"""A session's messages turn by turn, with their Markdown drawn and nothing in it active."""

from collections.abc import Iterator
from itertools import groupby

from markdown_it import MarkdownIt
from markupsafe import Markup

from ...core.model import Kind, Step, Turn
from ...core.render.html.passages import Piece, shortened

_LONGEST = 10_000  # characters of one message
# An entity could spell out a control character that cleaning has removed.
_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable("table")
    .disable(["autolink", "entity", "image", "link", "reference"])
)


def text_of(step: Step) -> str:
    return (step.body and step.body.text) or step.excerpt or ""


def stretches(turn: Turn) -> Iterator[tuple[bool, list[Step]]]:
    """What the person and the answer said (True), and the work in between (False)."""
    said = {step.number for step in turn.own if step.kind in (Kind.PROMPT, Kind.INTERRUPT)}
    said |= {turn.answer.number} if turn.answer else set()
    for is_said, steps in groupby(turn.steps, lambda step: step.number in said):
        yield is_said, list(steps)


def remarks(steps: list[Step]) -> list[Step]:
    """What the main agent said while it worked."""
    return [step for step in steps if step.kind is Kind.REPLY and not step.agent and text_of(step)]


def markdown(text: str) -> Markup:
    pieces = shortened(Piece(text), _LONGEST)
    drawn = (_drawn(f"*{each.text}*" if each.role == "gap" else each.text) for each in pieces)
    return Markup("".join(drawn))


def _drawn(text: str) -> str:
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        token.attrs.pop("style", None)  # a column's alignment, which the page's policy refuses
        if token.type.startswith("heading"):
            token.tag = "h4"
        for child in token.children or ():
            if child.markup == "__":  # far more often `__init__.py` than bold
                child.type, child.content = "text", "__"
    return str(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
