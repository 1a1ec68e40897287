"""Cuts a run into the stretches of commands that a script could have run in one go."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ...model import Action, Kind, Role, Run, Status, Step, by_agent
from ...shell.programs import join_folder
from .lines import Argument, Invocation, Unknown, folder_argument, parse_line

ELLIPSIS = "…"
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
    worked: bool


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
        folder = ""
        for step in steps:
            invocations: list[Invocation | None] = [None] if _interrupts(step) else []
            folder = "" if step.kind is Kind.PROMPT else folder
            if step.facts.shell and step.kind is Kind.CALL:
                invocations, folder = _read(step, whole_lines, run.session.folder, folder)
            # Without usage for each request, every call counts as one.
            request = bisect_right(requests, step.number) if len(requests) > 1 else step.number
            worked = bool(invocations) and _worked(late.get(step.number, step))
            for invocation in invocations:
                if invocation is None:
                    yield from [stretch] if len(stretch) > 1 else []
                    stretch = []
                    continue
                if stretch and stretch[-1].invocation == invocation:  # the last try counts
                    stretch.pop()
                stretch.append(Use(invocation, run.id, step.number, request, worked))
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


def _read(
    step: Step, whole_lines: Mapping[int, str], root: str | None, folder: str
) -> tuple[list[Invocation | None], str]:
    """A call's invocations, with None for an interruption, and the folder that it leaves."""
    line = whole_lines.get(step.number) or step.line or ""
    cut = step.number not in whole_lines and line.endswith(ELLIPSIS)
    parsed = parse_line(line, root, cut)
    if parsed.moves_to:
        return [], "" if parsed.moves_to == "." else join_folder(folder, parsed.moves_to)
    hidden = len(step.facts.programs) - len(parsed.programs)
    if hidden < -cut:  # it is code in another language
        return [], folder
    found: list[Invocation | None] = [
        None if each.handwritten else _within(folder, each) for each in parsed.invocations
    ]
    if cut and hidden > 0 and step.facts.commits and "git:commit" not in parsed.programs:
        found, hidden = [*found, _within(folder, _CUT_COMMIT)], hidden - 1
    return [*found, None] if cut and hidden > 0 else found, folder


def _within(folder: str, invocation: Invocation) -> Invocation:
    if folder in ("", "."):
        return invocation
    return replace(invocation, folder=folder_argument(join_folder(folder, invocation.folder.text)))
