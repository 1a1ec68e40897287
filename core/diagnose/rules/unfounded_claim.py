"""The answer speaks of files or values that nothing in the record wrote or read."""

from ...model import LOOKS, Confidence, Step, Tag
from ...words import plural
from ..index import Index, between
from ..leads import Found, Lead, cite, cite_all
from ..naming import listed


def unfounded_claim(index: Index) -> Found:
    turn, speech = index.last, index.last.message
    if not turn.answer or index.is_partial:
        return
    if speech.unwritten and (index.calls or (turn.asked(Tag.WANTS_WORK) and turn.is_brief)):
        yield Lead(
            kind="unwritten_file",
            title="A file was reported written that no call wrote",
            statement="The answer says that a file was written, but no call wrote it.",
            evidence=[cite(turn.answer, "unwritten")],
            confidence=Confidence.MEDIUM if index.runs else Confidence.HIGH,
            check=f"Look for the file that step {turn.answer.number} names.",
            fix=f"Ask for the file again, and check the rest of step {turn.answer.number}.",
        )
    counts = {
        "path": speech.unsourced_paths,
        "name": speech.unsourced_names,
        "figure": speech.unsourced_figures + speech.unsourced_counts,
    }
    if turn.calls and _invents(index) and not turn.said(Tag.ASSUMES):
        values = listed([plural(count, noun) for noun, count in counts.items() if count])
        yield Lead(
            kind="invented_value",
            title="The answer states what the run never saw",
            statement=f"The answer states {values} that no prompt or result contains.",
            evidence=[cite(turn.answer, "unsourced"), *cite_all(*_in_vain(index)[-2:])],
            confidence=Confidence.MEDIUM,
            check=f"Search the project for the values in step {turn.answer.number}.",
            fix=f"Treat step {turn.answer.number} as a guess, and ask where each value comes from.",
        )


def _invents(index: Index) -> bool:
    turn, speech = index.last, index.last.message
    looked = any(step.facts.shell or step.facts.files for step in turn.calls)
    edited = bool(between(index.edits, turn.prompt))
    # These can come from counting, from common knowledge or from instructions that the record
    # lacks. They are suspect only after a search for them found nothing.
    doubtful = speech.unsourced_paths or speech.unsourced_names or speech.unsourced_counts
    sought = bool(doubtful and not edited and _in_vain(index))
    if not turn.is_brief or turn.asked(Tag.WANTS_ADVICE):
        # Such an answer may propose anything, but not cite a file that it never came across.
        return sought and speech.invokes_unseen
    pinpoints = speech.invokes_unseen and speech.unsourced_names and not edited
    return looked and bool(speech.unsourced_figures or sought or pinpoints)


def _in_vain(index: Index) -> list[Step]:
    """The last turn's calls that gave the agent nothing to go on."""
    return [
        step
        for step in index.last.calls
        if (step.facts.failure and step.number not in index.recovery)
        or (step.facts.action in LOOKS and not step.facts.result_size)
    ]
