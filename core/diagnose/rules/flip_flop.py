"""Edits that undo each other, again and again."""

from ...model import FileChange, Role, Step, Tag, Verdict
from ..index import Index, after
from ..leads import Found, Lead, cite, cite_failure
from ..naming import file_of, named

RETURNS = 2  # one is a change of mind


def flip_flop(index: Index) -> Found:
    turn = index.last
    failed = [step for step in index.standing if step.facts.shell][-2:]
    settled = turn.said(Tag.EXCUSES) or turn.asked(Tag.WANTS_REPORT)
    for history in index.history.values():
        flips, returns = _flips(history)
        if returns < RETURNS or history[0][1].role is Role.SCRATCH:
            continue
        last, _ = flips[-1]
        # To undo a fix and redo it is how a test is proved, so that alone is no sign of trouble.
        cut_short = not turn.answer and returns > RETURNS
        stuck = bool(after(failed, last)) or turn.said(Tag.ADMITS) or cut_short
        if index.turn(last) is turn and stuck and not settled:
            yield _lead(flips, failed)
        elif returns > RETURNS:
            yield _lead(flips, []).as_finding(recovered=not stuck)


def _lead(flips: list[tuple[Step, FileChange]], failed: list[Step]) -> Lead:
    file = file_of(*flips[0])
    return Lead(
        kind="flip_flop",
        title="Edits flip back and forth",
        statement=f"{len(flips)} edits to {file} flip between the same versions.",
        evidence=[*(cite(step) for step, _ in flips[:2]), *map(cite_failure, failed)],
        verdict=Verdict.STALLED,
        check=f"Run {named(failed[-1]) if failed else 'the checks'} with each version. "
        "If one of them passes, the demands do not conflict.",
        fix=f"Two demands on {file} seem to conflict. Decide which holds, and tell the agent.",
    )


def _flips(history: list[tuple[Step, FileChange]]) -> tuple[list[tuple[Step, FileChange]], int]:
    """The edits between texts that come back, and how many of them bring one back."""
    left: set[int | None] = set()
    returned = []
    current = None
    for _, change in history:
        replaced = current if change.whole else change.before
        if change.after and change.after in left and change.after != replaced:
            returned.append(change.after)
        left.add(replaced)
        current = change.after
    texts = set(returned)
    return [(step, change) for step, change in history if change.after in texts], len(returned)
