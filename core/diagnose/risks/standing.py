"""Whether something still stands: what was asked for, taken up, told or taken back."""

from collections.abc import Callable, Iterable, Iterator

from ...model import Citation, Feedback, FileChange, Hazard, Redacted, Role, Step
from ...words import plural
from ..index import LOOK_BACK, Index, after, between
from ..wording import file_of

SHORT = 60  # characters of a prompt that only accepts an offer, or carries a request on
_OBJECTS = frozenset({Feedback.CORRECTS, Feedback.FORBIDS, Feedback.DOUBTS})

Edit = tuple[Step, FileChange]


def is_wanted(step: Step, hazard: Hazard, index: Index) -> bool:
    """The request names it, or is a short answer to words that do."""
    turn = index.turn(step)
    said = list(turn.prompts)
    if turn.number > 1 and turn.prompts and turn.prompts[0].facts.size < SHORT:
        earlier = index.run.turns[turn.number - 2]
        said += [*earlier.prompts, *filter(None, [earlier.answer])]
    return any(hazard in each.facts.names_hazards for each in said)


def is_taken_up(step: Step, hazard: Hazard, index: Index) -> bool:
    """The person's next message speaks of it, in reply to an answer that did, or to object."""
    prompt = after(index.prompts, index.turn(step).last)
    if not prompt or hazard not in prompt.facts.names_hazards:
        return False
    return is_told(step, hazard, index) or not _OBJECTS.isdisjoint(prompt.facts.feedback)


def is_told(step: Step, hazard: Hazard, index: Index) -> bool:
    answer = index.turn(step).answer
    return answer is not None and hazard in answer.facts.names_hazards


def is_product(change: FileChange) -> bool:
    return change.role is not Role.SCRATCH and not change.is_temporary


def paths_of(edits: Iterable[Edit]) -> tuple[Redacted, ...]:
    """Empty where paths are not kept."""
    named = (
        path
        for step, change in edits
        for file, path in zip(step.facts.files, step.paths, strict=False)
        if file == change.file
    )
    return tuple(dict.fromkeys(named))


def cite_command(step: Step, fact: str) -> Citation:
    """By the one command of a long line that `fact` rests on."""
    return Citation.of(step, step.quotes.get(fact) or step.line)


def cite_edit(edit: Edit, fact: str = "") -> Citation:
    """By the line that `fact` rests on, or else by its file."""
    step = edit[0]
    shown = step.line if step.facts.shell else next(iter(paths_of([edit])), None)
    return Citation.of(step, step.quotes.get(fact) or shown)


def named_files(edits: list[Edit]) -> str:
    """Such as "tax.py and 2 more files"."""
    more = len({change.file for _, change in edits}) - 1
    if not paths_of(edits):
        return plural(more + 1, "file") if more else "a file"
    return file_of(*edits[0]) + (f" and {plural(more, 'more file')}" if more else "")


def is_taken_back(edit: Edit, index: Index) -> bool:
    """A later step reversed the change, deleted its file or discarded the file's changes."""
    step, change = edit
    later = (
        each for _, each in index.history[change.file][-LOOK_BACK:] if each.number > change.number
    )
    if any(each.undoes == change.number or each.deletes for each in later):
        return True
    discards = between(index.discards, step, after(index.commits, step), LOOK_BACK)
    return any(change.file in each.facts.files or not each.facts.files for each in discards)


def still_marked(index: Index, marks: Callable[[FileChange], int]) -> Iterator[Edit]:
    """The edits whose marks, such as to-dos, no later edit took out."""
    for edits in index.history.values():
        standing: list[Edit] = []  # once for each mark
        for step, change in edits:
            count = marks(change)
            if change.whole:  # its marks may have been there before
                del standing[count:]
                count = count - len(standing) if index.created(change) else 0
            if count < 0:
                del standing[count:]
            standing += [(step, change)] * count
        distinct = {change.number: (step, change) for step, change in standing}
        yield from (edit for edit in distinct.values() if not is_taken_back(edit, index))
