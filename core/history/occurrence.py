"""Something that happened in a run, in a form that can be compared with other runs."""

from collections.abc import Callable
from enum import StrEnum
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ..model import FailureClass
from ..usage.amounts import Amount

ANY_CHECK = "any"  # the signature of a late failure that does not say which kind of check it was
# The first word of the signature of an obstacle or a large result, which says what its subject is.
FILE, PROGRAM, COMMAND = "file", "program", "command"


class OccurrenceKind(StrEnum):
    OBSTACLE = "obstacle"  # a call failed, and the agent got past it
    INCIDENT = "incident"
    LATE_FAILURE = "late_failure"  # a check failed in CI, a hook or the person's hands
    CORRECTION = "correction"  # the person stopped something that they had not asked for
    INSTRUCTION = "instruction"  # the person said how to work
    APPROVAL = "approval"  # a command waited for the person, and then ran
    REFUSAL = "refusal"  # the person or a rule refused a command
    LARGE_RESULT = "large_result"


class Remedy(Struct, frozen=True, gc=False, order=True):
    """What was done differently when it worked. Its text is from a call, never from output."""

    how: Literal["instead", "with", "in", "first"]
    text: str
    replaces: str = ""  # the part of the failed command that `text` stands in for


class Occurrence(Struct, frozen=True, gc=False, omit_defaults=True):
    kind: OccurrenceKind
    signature: str  # equal for the same thing in another run
    step: int
    subject: str = ""  # a command, a path or the person's words
    cause: FailureClass | None = None
    message: str | None = None  # a failure's own words, which no lesson repeats
    remedies: tuple[Remedy, ...] = ()
    tokens: int = 0  # of a large result
    calls: int = 0  # this and the next two are what was lost
    seconds: float | None = None
    cost: Amount = Amount()

    def is_about(self, sort: str) -> bool:
        return self.signature.startswith(f"{sort} ")

    def with_texts(self, change: Callable[[str], str]) -> "Occurrence":
        return replace(
            self,
            signature=change(self.signature),
            subject=change(self.subject),
            message=self.message and change(self.message),
            remedies=tuple(
                Remedy(each.how, change(each.text), change(each.replaces)) for each in self.remedies
            ),
        )
