"""Text that reaches a lane from outside the run: a command's output, a model's reply, a note."""

from ..core.model import Redacted
from ..core.redact import Redactor, clean


def redacted(text: str, redactor: Redactor) -> Redacted:
    cleaned = clean(text)
    redactor.learn(cleaned)
    return redactor.text(cleaned)
