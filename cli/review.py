"""`review`: let a model read a session, and keep the incidents that it can quote."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

import click

from ..core import words
from ..core.errors import RundebugError
from ..core.model import Keep
from ..core.render.terminal.explain import explain_screen
from ..core.review.answer import LARGEST_REPLY, Checked, Dropped
from ..core.review.prompt import Part, estimated_tokens, prompt
from ..workbench import Imported, Workbench
from .filtering import DATE
from .output import (
    count_option,
    emit,
    json_option,
    note,
    print_document,
    program,
    say,
    show,
    timeout_option,
)
from .reviewing import NoMessagesError, Reviewing, replies
from .selecting import READERS, Selection, select_model, selects

if TYPE_CHECKING:
    from ..lanes.model import Model

Selected = str | Imported


@click.command()
@selects("[RUN...]")
@click.option("--print", "prints", is_flag=True, help="Print the prompt, and send nothing.")
@click.option(
    "--answer", type=click.File("rb"), metavar="FILE", help="Check and store an answer, or -."
)
@click.option("--with", "reader", type=click.Choice(READERS), help="Ask this one (lane model).")
@click.option("--model", "name", metavar="NAME", help="The model to ask, or the one that answered.")
@click.option("--since", type=DATE, help="Every session of this project since then.")
@click.option("--yes", is_flag=True, help="With --since, send without asking first.")
@click.option("--again", is_flag=True, help="Also read the turns that were reviewed before.")
@click.option("--part", type=click.IntRange(min=1), metavar="N", help="One part of a long run.")
@count_option("--max-chars", 100_000, "How much of the run one prompt holds.", least=4000)
@timeout_option(300, "For each request to the model.")
@json_option
def command(
    selection: Selection,
    prints: bool,
    answer: BinaryIO | None,
    reader: str | None,
    name: str | None,
    since: float | None,
    yes: bool,
    again: bool,
    part: int | None,
    max_chars: int,
    seconds: float,
    as_json: bool,
) -> None:
    """Let a model find the incidents and the risks that rules miss.

    With no RUN, it takes this project's newest session.
    """
    if sum(map(bool, (prints, answer, reader))) != 1:
        raise click.UsageError(f"Give one of --print, --answer FILE or --with {'|'.join(READERS)}.")
    if since is not None and (selection.count or answer or part):
        raise click.UsageError("--since chooses the runs, so it takes no RUN, --answer or --part.")
    workbench = selection.workbench
    model = select_model(workbench, name, seconds, reader=reader) if reader else None
    runs = _runs(selection, since)
    opened = partial(Reviewing, workbench, characters=max_chars, again=again)
    if answer:
        if len(runs) > 1:
            raise RundebugError(f"An answer is about one run, and there are {len(runs)}.")
        for selected in runs:
            checked = opened(selected).answer(_read(answer), name or "unnamed model", part)
            note(_told(checked))
            _show(workbench, selected, [checked], as_json)
        return
    if since is not None:
        runs = _confirmed(runs, opened, model, yes)
    for selected in runs:
        reviewing = None
        with selection.continue_on_error():
            reviewing = opened(selected)
        if reviewing and model:
            _show(workbench, selected, _ask(model, reviewing, part, selection), as_json)
        elif reviewing:
            _print(reviewing, part, len(runs) > 1, as_json)


def _runs(selection: Selection, since: float | None) -> list[Selected]:
    """Those that are named, or else the newest session, or all since a time."""
    if selection.count:
        selection.keep = selection.keep or Keep.EXCERPTS
        return list(selection.runs())
    return [selection.newest()] if since is None else list(selection.since(since))


def _confirmed(
    runs: list[Selected], opened: Callable[[Selected], Reviewing], model: "Model | None", yes: bool
) -> list[Selected]:
    """The runs with something to read, once the user knows how much that is."""
    tokens: dict[Selected, int] = {}
    textless = 0
    for selected in runs:
        try:
            if unread := opened(selected).parts(None):
                tokens[selected] = sum(estimated_tokens(prompt(part)) for part in unread)
        except NoMessagesError:
            textless += 1
    if textless:
        note(f"Left out {words.plural(textless, 'run')} stored without messages.")
    total = words.compact(sum(tokens.values()))
    note(f"{words.plural(len(tokens), 'session')} to review: about {total} tokens.")
    if model and tokens and not yes:
        if not sys.stdin.isatty():
            raise RundebugError("Nothing was sent. Add --yes to send that.")
        if not click.confirm(f"Send that to {model.destination}?", err=True):
            return []
    return list(tokens)


def _unread(reviewing: Reviewing, number: int | None) -> list[Part]:
    if not (chosen := reviewing.parts(number)):
        note(f"Run {reviewing.run.id} has nothing new to review. --again reads all of it.")
    return chosen


def _print(reviewing: Reviewing, number: int | None, among_others: bool, as_json: bool) -> None:
    run_id, chosen = reviewing.run.id, _unread(reviewing, number)
    if len(chosen) > 1:
        note(f"Run {run_id} takes {len(chosen)} prompts. --part N prints one.")
    for part in chosen:
        text = prompt(part)
        if as_json:
            where = {"run_id": run_id, "part": part.number, "parts": part.total}
            emit({**where, "tokens": estimated_tokens(text), "prompt": text})
            continue
        if among_others or len(chosen) > 1:
            say(f"======== run {run_id}, part {part.number} of {part.total} ========")
        print_document(text)


def _ask(
    model: "Model", reviewing: Reviewing, number: int | None, selection: Selection
) -> list[Checked]:
    """Each part is stored as it comes. A model that fails would fail again, so that ends all."""
    answers = []
    for part, reply in replies(model, reviewing.run, _unread(reviewing, number)):
        with selection.continue_on_error():
            answers.append(reviewing.answer_to(part, reply.text, reply.model or model.destination))
            note(_told(answers[-1]))
    return answers


def _read(answer: BinaryIO) -> str:
    data = answer.read(LARGEST_REPLY + 1)
    if len(data) > LARGEST_REPLY:
        raise RundebugError("The answer is larger than 1 MiB.")
    try:
        return data.decode(json.detect_encoding(data))  # Windows PowerShell's `>` writes UTF-16
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")  # and its `Set-Content` mostly this


def _told(checked: Checked) -> str:
    if not checked.is_usable:
        return f"{checked} Nothing was stored."
    if checked.review.last < checked.review.first:
        return f"{checked} No part counts as read: name one with --part."
    return str(checked)


def _show(
    workbench: Workbench, selected: Selected, answers: Sequence[Checked], as_json: bool
) -> None:
    if not as_json:
        show(explain_screen(workbench.report(selected), program()))
        return
    dropped = sum((each.dropped for each in answers), Counter[Dropped]())
    review = {
        "kept": sum(len(each.review.incidents) for each in answers),
        "kept_risks": sum(len(each.review.risks) for each in answers),
        "dropped": {reason.name.lower(): count for reason, count in dropped.items()},
    }
    emit(workbench.explain(selected).as_json() | {"review": review})
