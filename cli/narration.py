"""`explain --narrate`: a review that takes one request, and is not stored."""

from msgspec.structs import replace

from ..core import words
from ..core.diagnose.wording import cite_quote
from ..core.errors import RundebugError
from ..core.ingest.second_redaction import redact_again
from ..core.model import JsonObject, Keep, Stop
from ..core.relative_paths import with_relative_paths
from ..core.render.report import Report
from ..core.review.answer import BadAnswerError, Checked, Checker
from ..core.review.prompt import parts, prompt
from ..lanes.model.chat import REPLY_TOKENS, Model
from ..workbench import Workbench
from .output import note


class Narrator:
    def __init__(self, workbench: Workbench, run_id: str, model: Model, characters: int) -> None:
        run = workbench.load(run_id, text=True)
        self._model, self._redactor = model, workbench.redactor()
        run = with_relative_paths(redact_again(run, self._redactor))
        if run.header.keep is Keep.EXCERPTS:  # messages leave only at `full`, or with `review`
            run = replace(run, steps=tuple(replace(step, excerpt=None) for step in run.steps))
        if run.header.keep is Keep.METADATA or not (found := parts(run, characters)):
            raise RundebugError("The run keeps no text to narrate. Import it with --keep full.")
        self._run, self._part = run, found[-1]

    def request(self) -> JsonObject:
        messages = [{"role": "user", "content": prompt(self._part)}]
        return self._model.request(messages, (), REPLY_TOKENS)

    def narrate(self) -> Checked:
        part, reply = self._part, self._model.send(self.request())
        name = reply.model or self._model.destination
        try:
            checked = Checker(self._run, self._redactor).check(
                reply.text, name, (part.first, part.last)
            )
        except BadAnswerError:
            why = "was cut off" if reply.stop is Stop.LENGTH else "is not the JSON asked for"
            raise RundebugError(f"The model's reply {why}, so there is no narration.") from None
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
