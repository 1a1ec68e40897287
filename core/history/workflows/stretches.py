"""Cuts a run into the stretches of commands that a script could have run in one go."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ...model import Action, Kind, Role, Run, Status, Step, by_agent
from ...shell import split_cd
from .invocations import Argument, Invocation, Unknown, folder_argument
from .lines import ParsedLine, Part, parse_line

ELLIPSIS = "…"
# Before a folder that a line ended in. Only some harnesses start the next call there.
_PERHAPS = "$PWD/"
_RETURNING = ("claude", "codex")  # formats whose next call does not stay outside the project
# What a cut line is known to end in, if its facts say that it commits.
_CUT_COMMIT = Invocation(
    "git commit",
    (Argument("git"), Argument("commit"), Argument("-m"), Argument(ELLIPSIS, Unknown.CUT)),
    ("-m",),
)


class Use(Struct, frozen=True, gc=False):
    """An invocation, and where it stands in the history."""

    invocation: Invocation
    run_id: str
    step: int
    request: int  # equal for the calls that one model request made
    worked: bool  # nothing shows that it failed
    confirmed: bool  # its exit status or its report shows that it did not
    part: Part


Stretch = list[Use]


def stretches_of(run: Run, whole_lines: Mapping[int, str]) -> Iterator[Stretch]:
    """A prompt or an edit ends a stretch. Looks are passed over.

    `whole_lines` has, by step, the lines that are known beyond `Step.line`.
    """
    late = {step.parent: step for step in run.steps if step.kind is Kind.RESULT}
    for agent, steps in by_agent(run.steps).items():
        charges = [c for c in run.header.charges if c.agent == agent and not c.total]
        requests = sorted({charge.step for charge in charges})
        stretch: Stretch = []
        folder = "."
        for step in steps:
            parts: list[Part | None] = [None] if _interrupts(step) else []
            ending = late.get(step.number, step)
            if step.facts.shell and step.kind is Kind.CALL:
                parts, folder = _read(step, whole_lines, run.session.folder, folder)
                is_outside = folder.removeprefix(_PERHAPS).startswith(("/", "~", "..", "$"))
                folder = "." if is_outside and run.header.format.startswith(_RETURNING) else folder
            # Without usage for each request, every call counts as one.
            request = bisect_right(requests, step.number) if len(requests) > 1 else step.number
            for part in parts:
                if part is None:
                    yield from [stretch] if len(stretch) > 1 else []
                    stretch = []
                    continue
                if stretch and stretch[-1].invocation == part.invocation:  # the last try counts
                    stretch.pop()
                outcome = _worked(ending), _is_confirmed(part, ending)
                stretch.append(Use(part.invocation, run.id, step.number, request, *outcome, part))
        yield from [stretch] if len(stretch) > 1 else []


def _interrupts(step: Step) -> bool:
    """Whether the person or the model does something here that no script could."""
    if step.kind is Kind.PROMPT or step.facts.action in (Action.ASK, Action.DELEGATE):
        return True
    edits = step.facts.action is Action.EDIT and not step.facts.shell
    return edits and any(change.role is not Role.SCRATCH for change in step.facts.changes)


def _worked(ending: Step) -> bool:
    """A call that was never seen to end, such as a server, would hang a script."""
    return ending.succeeded and not ending.failed and ending.status is not Status.RUNNING


def _is_confirmed(part: Part, ending: Step) -> bool:
    check = ending.facts.check
    passed = check and check.ok and check.kind == part.invocation.check
    has_no_complaint = part.invocation.check and not ending.facts.result_size
    return _worked(ending) and bool(passed or has_no_complaint or not part.masked)


def _read(
    step: Step, whole_lines: Mapping[int, str], root: str | None, folder: str
) -> tuple[list[Part | None], str]:
    """A call's parts, with None for an interruption, and the folder that it leaves."""
    line = whole_lines.get(step.number) or step.line or ""
    cut = step.number not in whole_lines and line.endswith(ELLIPSIS)
    if folder == f"{_PERHAPS}{split_cd(line)[0]}":  # it goes there again, so it was not there
        folder = "."
    parsed = parse_line(line, root, folder, cut)
    left = _folder_left(parsed, folder, step)
    hidden = len(step.facts.programs) - len(parsed.programs)
    if hidden < -cut:  # it is code in another language
        return [], folder
    found = [None if each.invocation.handwritten else each for each in parsed.parts]
    if cut and hidden > 0 and step.facts.commits and "git:commit" not in parsed.programs:
        found, hidden = [*found, _cut_commit(parsed, line)], hidden - 1
    return [*found, None] if cut and hidden > 0 else found, left


def _folder_left(parsed: ParsedLine, folder: str, step: Step) -> str:
    if parsed.only_moves:
        return parsed.ends_in if _worked(step) else folder
    is_settled = parsed.ends_in in (folder, ".") or parsed.ends_in.startswith(_PERHAPS)
    return parsed.ends_in if is_settled else _PERHAPS + parsed.ends_in


def _cut_commit(parsed: ParsedLine, line: str) -> Part:
    """It is taken to depend on all that came before it."""
    before = {at for part in parsed.parts for at in (part.position, *part.conditions)}
    commit = replace(_CUT_COMMIT, folder=folder_argument(parsed.ends_in))
    return Part(commit, max(before, default=0) + 1, frozenset(before), written=line)
