"""One stored run under review: the prompts for it, and the answers to them."""

from ..core import words
from ..core.errors import RundebugError
from ..core.ingest.second_redaction import redact_again
from ..core.model import Keep
from ..core.relative_paths import with_relative_paths
from ..core.review.answer import Checked, Checker
from ..core.review.prompt import Part, parts
from ..workbench import Imported, Workbench


class NoMessagesError(RundebugError):
    """The run keeps too little text to be reviewed."""


class Reviewing:
    def __init__(
        self, workbench: Workbench, selected: str | Imported, characters: int, again: bool
    ) -> None:
        stored = workbench.load(selected, text=True)
        if stored.header.keep not in (Keep.EXCERPTS, Keep.FULL):
            raise NoMessagesError(
                f"Run {stored.id} keeps no messages. Review its trace file, at --keep excerpts."
            )
        self._store, self._redactor = workbench.store, workbench.redactor()
        self.run = with_relative_paths(redact_again(stored, self._redactor))
        self._all = parts(self.run, characters)
        self._unread = self._all if again else parts(self.run, characters, stored.reviews)

    def parts(self, number: int | None) -> list[Part]:
        """Those that are not yet read, or the one with this number."""
        if number is None:
            return self._unread
        if number > len(self._all):
            raise RundebugError(f"Run {self.run.id} has {words.plural(len(self._all), 'part')}.")
        return [next(part for part in (*self._unread, *self._all) if part.number == number)]

    def answer_to(self, part: Part, reply: str, model: str) -> Checked:
        """For a prompt that was just sent."""
        checked = Checker(self.run, self._redactor).check(reply, model, (part.first, part.last))
        return self._stored(checked)

    def answer(self, reply: str, model: str, number: int | None) -> Checked:
        """For a printed prompt. The answer says which steps it read: the run may have grown since.

        If it does not say, and could be about several parts, none counts as read.
        """
        candidates = self.parts(number) if number or len(self._all) == 1 else []
        candidates = candidates or self._all
        assumed = (candidates[0].first, candidates[0].last) if len(candidates) == 1 else (1, 0)
        checker = Checker(self.run, self._redactor)
        return self._stored(checker.check(reply, model, checker.steps_stated(reply) or assumed))

    def _stored(self, checked: Checked) -> Checked:
        if checked.is_usable:
            self._store.add_to(self.run, checked.review)
        return checked
