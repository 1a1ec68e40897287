"""One stored run under review: the prompts for it, and the answers to them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ..core import words
from ..core.diagnose.wording import cite_quote
from ..core.errors import RundebugError
from ..core.ingest.second_redaction import redact_again
from ..core.model import JsonObject, Keep, Run
from ..core.relative_paths import with_relative_paths
from ..core.render.report import Report
from ..core.review.answer import BadAnswerError, Checked, Checker
from ..core.review.prompt import Part, estimated_tokens, halved, parts, prompt
from ..workbench import Imported, Workbench
from .output import note

if TYPE_CHECKING:
    from ..lanes.model import Model, Reply

NO_ROOM = (
    "Step {} cannot be split, and stays unread. Give the model a longer context, "
    "as with OLLAMA_CONTEXT_LENGTH."
)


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


def replies(
    model: "Model", run: Run, waiting: list[Part], only_last: bool = False
) -> Iterator[tuple[Part, "Reply"]]:
    """Each part with its reply. What the model could not read whole is split, and asked again."""
    from ..lanes.model import TooLongError
    from ..lanes.model.reader import Reader

    reader = Reader(model)
    while waiting:
        part, text = waiting[0], prompt(waiting[0])
        what = f"steps {part.first}-{part.last} of " if part.first > 1 or part.goes_on else ""
        size = f"about {words.compact(estimated_tokens(text))} tokens"
        if not only_last:
            note(f"Sending {what}run {run.id} to {model.destination}: {size}.")
        try:
            reply = reader.ask(text)
        except TooLongError as error:
            if not (waiting := halved(run, waiting)[-1 if only_last else 0 :]):
                raise RundebugError(f"{error} {NO_ROOM.format(part.first)}") from None
            note(f"{error} Asking again in smaller parts.")
        else:
            waiting = waiting[1:]
            yield part, reply


class Narrator:
    """`explain --narrate`: a review that takes one request, and is not stored."""

    def __init__(self, workbench: Workbench, run_id: str, model: "Model", characters: int) -> None:
        run = workbench.load(run_id, text=True)
        self._model, self._redactor = model, workbench.redactor()
        run = with_relative_paths(redact_again(run, self._redactor))
        if run.header.keep is Keep.EXCERPTS:  # messages leave only at `full`, or with `review`
            run = replace(run, steps=tuple(replace(step, excerpt=None) for step in run.steps))
        if run.header.keep is Keep.METADATA or not (found := parts(run, characters)):
            raise RundebugError("The run keeps no text to narrate. Import it with --keep full.")
        self._run, self._part = run, found[-1]

    def request(self) -> JsonObject:
        return self._model.request([{"role": "user", "content": prompt(self._part)}])

    def narrate(self) -> Checked:
        [(part, reply)] = replies(self._model, self._run, [self._part], only_last=True)
        name = reply.model or self._model.destination
        try:
            checked = Checker(self._run, self._redactor).check(
                reply.text, name, (part.first, part.last)
            )
        except BadAnswerError:
            why = "The model's reply is not the JSON asked for"
            raise RundebugError(f"{why}, so there is no narration.") from None
        note(str(checked))
        if part.first > 1:
            note(
                f"The model was not shown {words.plural(part.first - 1, 'step')}: see --max-chars."
            )
        return checked


def narration_record(checked: Checked, report: Report) -> JsonObject:
    """What `--json` has under `narration`."""
    review, run = checked.review, report.run
    hypotheses = [
        {
            "statement": each.statement,
            "check": "",
            "evidence": [cite_quote(run.step(each.step), each.quote)],
            "origin": "model",
        }
        for each in review.incidents
    ]
    counts = {"dropped": checked.dropped.total(), "steps_left_out": review.first - 1}
    return {"model": review.model, "hypotheses": hypotheses, **counts}
