"""`review`: let a model read a session, and keep the incidents that it can quote."""

from typing import BinaryIO

import click

from ..core import words
from ..core.errors import RundebugError
from ..core.ingest.retain import redact_again
from ..core.model import Keep
from ..core.render.paths import with_relative_paths
from ..core.render.terminal.explain import explain_screen
from ..core.review.answer import Checked, Checker
from ..core.review.parts import Part, parts
from ..core.review.prompt import prompt
from ..core.review.replies import LARGEST_REPLY
from ..workbench import Imported, Workbench
from .output import emit, json_option, note, program, show
from .selecting import Selection, selects


class Reading:
    """A run as a model is to read it, and the parts of it that are asked for."""

    def __init__(
        self, workbench: Workbench, selected: str | Imported, characters: int, again: bool
    ) -> None:
        stored = workbench.load(selected, text=True)
        if stored.header.keep not in (Keep.EXCERPTS, Keep.FULL):
            raise RundebugError(
                f"Run {stored.id} keeps no messages to review. Give its trace file instead."
            )
        self.selected, self.redactor = selected, workbench.redactor()
        self.run = with_relative_paths(redact_again(stored, self.redactor))
        self.all = parts(self.run, characters)
        self.unread = self.all if again else parts(self.run, characters, stored.reviews)

    def chosen(self, number: int | None) -> list[Part]:
        if number is None:
            return self.unread
        if number > len(self.all):
            raise RundebugError(f"Run {self.run.id} has {words.plural(len(self.all), 'part')}.")
        return [next(part for part in (*self.unread, *self.all) if part.number == number)]


@click.command()
@selects("[RUN...]")
@click.option("--print", "prints", is_flag=True, help="Print the prompt, and send nothing.")
@click.option("--answer", type=click.File("rb"), help="Check and store a model's answer, or -.")
@click.option("--model", "name", metavar="NAME", help="The model that answered.")
@click.option("--part", type=click.IntRange(min=1), metavar="N", help="One part of a long run.")
@click.option("--again", is_flag=True, help="Also read the turns that were reviewed before.")
@click.option("--max-chars", type=click.IntRange(min=4000), default=100_000)
@json_option
def command(
    selection: Selection,
    prints: bool,
    answer: BinaryIO | None,
    name: str | None,
    part: int | None,
    again: bool,
    max_chars: int,
    as_json: bool,
) -> None:
    """Let a model find the turns that rules miss."""
    selection.keep = selection.keep or Keep.EXCERPTS
    workbench = selection.workbench
    for selected in list(selection.runs())[-1:]:
        reading = Reading(workbench, selected, max_chars, again)
        chosen = reading.chosen(part)
        if prints:
            for each in chosen:
                if len(chosen) > 1:
                    click.echo(f"======== part {each.number} of {each.count} ========")
                click.echo(prompt(each))
        elif answer:
            text = answer.read(LARGEST_REPLY).decode(errors="replace")
            steps = (chosen[0].first, chosen[-1].last) if chosen else (1, len(reading.run.steps))
            checked = Checker(reading.run, reading.redactor).check(
                text, name or "a model", steps, False
            )
            workbench.store.add_review(reading.run.id, checked.review)
            _report(checked)
            if as_json:
                emit(
                    workbench.explain(selected).as_json()
                    | {
                        "review": {
                            "kept": len(checked.review.incidents),
                            "dropped": {why.name.lower(): n for why, n in checked.dropped.items()},
                        }
                    }
                )
            else:
                show(explain_screen(workbench.load(selected), program(), False, None))


def _report(checked: Checked) -> None:
    why = "; ".join(f"{count} {reason}" for reason, count in checked.dropped.items())
    note(f"Kept {len(checked.review.incidents)}, dropped {checked.dropped.total()}. {why}")
