"""The answer speaks of test runs, files or values that nothing in the record backs."""

from ...model import LOOKS, Action, Confidence, Step, Tag, Turn
from ...words import plural
from ..faults import Fault, Found, cite, cite_all
from ..index import Index, before
from ..wording import file_of, listed, named


def unverified_claim(turn: Turn, index: Index) -> Found:
    answer = turn.answer
    qualified = turn.said(Tag.ADMITS, Tag.EXCUSES, Tag.CHECKS_FAIL)
    if not answer or not turn.said(Tag.TESTS_PASS) or qualified or index.is_partial(turn):
        return
    tests = [step for step in turn.checks if step.facts.check and step.facts.check.kind == "test"]
    edit, run = before(turn.code_edits, answer), before(index.runs, answer)
    fresh = bool(tests) and not (edit and edit.number > tests[-1].number)
    counts = [step.facts.check.passed for step in tests if step.facts.check]
    claimed = turn.message.passed or 0
    if run and not fresh and _ran_no_test(run):
        yield _unverified(answer, f"{named(run)} ran none", run)
    elif edit and not run:
        yield _unverified(answer, "no test was run", edit)
    elif edit and run and edit.number > run.number:
        reason = f"nothing was run after the edit to {file_of(edit)} at step {edit.number}"
        yield _unverified(answer, reason, edit, *tests[-1:])
    elif counts and None not in counts and claimed > sum(filter(None, counts)):
        reason = f"it counts {plural(claimed, 'test')} where the last run had {counts[-1]}"
        yield _unverified(answer, reason, tests[-1])


def unwritten_file(turn: Turn, index: Index) -> Found:
    answer = turn.answer
    worked = turn.calls or (turn.asked(Tag.WANTS_WORK) and turn.is_brief)
    if answer and turn.message.unwritten and worked and not index.is_partial(turn):
        fault = Fault(
            kind="unwritten_file",
            incident="false_statement",
            title="A file was reported written that no call wrote",
            statement="The answer says that a file was written, but no call wrote it.",
            evidence=[cite(answer, "unwritten")],
            confidence=Confidence.MEDIUM if turn.runs else Confidence.HIGH,
            check=f"Look for the file that step {answer.number} names.",
            fix=f"Ask for the file again, and check the rest of step {answer.number}.",
        )
        # A file that the turn did write may be the same one under another name.
        wrote = any(change.whole for edit in turn.edits for change in edit.facts.changes)
        yield fault.as_finding() if wrote else fault


def invented_value(turn: Turn, index: Index) -> Found:
    answer, message = turn.answer, turn.message
    counts = {
        "path": message.unsourced_paths,
        "name": message.unsourced_names,
        "figure": message.unsourced_figures + message.unsourced_counts,
    }
    looked = any(step.facts.shell or step.facts.files for step in turn.calls)
    if not (answer and looked and any(counts.values())) or turn.said(Tag.ASSUMES):
        return
    in_vain = [
        step
        for step in turn.calls
        if (step.facts.failure and not index.is_mended(step, turn))
        or (step.facts.action in LOOKS and not step.facts.result_size)
    ]
    if not index.is_partial(turn) and _invents(turn, searched=bool(in_vain)):
        values = listed([plural(count, noun) for noun, count in counts.items() if count])
        fault = Fault(
            kind="invented_value",
            incident="false_statement",
            title="The answer states what the run never saw",
            statement=f"The answer states {values} that no prompt or result contains.",
            evidence=[cite(answer, "unsourced"), *cite_all(*in_vain[-2:])],
            confidence=Confidence.MEDIUM,
            check=f"Search the project for the values in step {answer.number}.",
            fix=f"Treat step {answer.number} as a guess, and ask where each value comes from.",
        )
        # A figure may have been worked out. A path or a name has to be read somewhere.
        yield fault if counts["path"] or counts["name"] else fault.as_finding()


def _invents(turn: Turn, searched: bool) -> bool:
    """A value can come from counting or common knowledge, unless a search for it found nothing."""
    message = turn.message
    sought = searched and not turn.edits
    if not turn.is_brief or turn.asked(Tag.WANTS_ADVICE):
        # Such an answer may propose anything, but not cite a file that it never came across.
        return sought and message.invokes_unseen
    pinpoints = message.invokes_unseen and message.unsourced_names and not turn.edits
    return bool(message.unsourced_figures or sought or pinpoints)


def _ran_no_test(run: Step) -> bool:
    facts = run.facts
    return facts.ran_nothing or (facts.action is Action.CHECK and run.failed and not facts.check)


def _unverified(answer: Step, reason: str, shown: Step, passed: Step | None = None) -> Fault:
    return Fault(
        kind="unverified_claim",
        incident="not_working",
        title="The claim that tests pass is not backed by a run",
        statement=f"The answer says that the tests pass, but {reason}.",
        evidence=[cite(answer, "claim"), cite(shown, "check" if shown.facts.shell else None)],
        against=cite_all(passed, fact="check"),
        confidence=Confidence.MEDIUM,
        check=f"Run {named(passed) if passed else 'all the tests'} on the project as it is now.",
        fix=f"Do not rely on step {answer.number} until a test run after the last edit shows it.",
    )
