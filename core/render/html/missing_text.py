"""What the page says where it does not have a run's text."""

from ... import words
from ...model import Keep, Kind, Run, Step
from .. import details

_WITH_PROMPTS = "`export --with-prompts` includes them."


def in_header(run: Run) -> str:
    notes = [words.HOW_TO_KEEP_TEXT.get(run.header.keep)]
    if any(_is_left_out(step, run) for step in run.steps):
        notes.append(f"{_left_out(run)} are left out: {_WITH_PROMPTS}")
    return " ".join(filter(None, notes))


def in_row(step: Step, run: Run) -> str:
    """A step's summary. Where that is only a size, it says why."""
    size = words.plural(step.facts.size or step.facts.result_size, "character")
    why = "left out" if _is_left_out(step, run) else "not kept"
    return details.brief(step).replace(f"({size})", f"({size}, {why})")


def in_step(step: Step, run: Run) -> tuple[str, str] | None:
    """A name and a sentence, to stand where the text would."""
    if _is_left_out(step, run):
        return "Left out", f"{_left_out(run)}. {_WITH_PROMPTS}"
    parts = [] if run.header.keep is Keep.FULL else _not_kept(step)
    return (
        ("Not kept", f"The {' and the '.join(parts)}. `--keep full` keeps all.") if parts else None
    )


def _not_kept(step: Step) -> list[str]:
    size, result_size = step.facts.size, step.facts.result_size
    if step.outcome:
        result = f"result ({words.plural(result_size, 'character')})"
        return ["whole input"] * (step.kind is Kind.CALL) + [result] * bool(result_size)
    if step.excerpt:
        return [f"middle of its {size:,} characters"] if step.is_abridged else []
    return [f"text ({words.plural(size, 'character')})"] * bool(size)


def _left_out(run: Run) -> str:
    return "Prompts and uncited replies" if run.header.keep is Keep.EXCERPTS else "Prompts"


def _is_left_out(step: Step, run: Run) -> bool:
    """Whether the store has a message's words, and the export does not."""
    is_stored = run.header.keep in (Keep.EXCERPTS, Keep.FULL) and step.facts.size > 0
    is_here = step.excerpt or (step.body and (step.body.text or step.kind is Kind.REPLY))
    return step.kind in (Kind.PROMPT, Kind.REPLY) and is_stored and not is_here
