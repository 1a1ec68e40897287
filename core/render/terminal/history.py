"""The screens about the whole store: `status` and `triage`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.filesize import decimal

from ... import words
from ...history.listing import StoreStatus
from .layout import BLANK, Line, Screen, aside, field, heading

if TYPE_CHECKING:  # it loads the observer, which `status` does not need
    from ...history.triage import Group


def render_status(status: StoreStatus) -> Screen:
    lanes = (f"{name} {'on' if on else 'off'}" for name, on in status.lanes.items())
    fields = {
        "Version": status.version,
        "Home": status.home,
        "Store": words.joined(words.plural(status.runs, "run"), decimal(status.size)),
        "Keep": status.keep,
        "Lanes": words.joined(*lanes),
    }
    lines = [field(name, text, 10) for name, text in fields.items()]
    if status.altered == ():
        lines.append(field("Verified", "every run matches its digest", 10))
    for run_id in status.altered or ():
        lines.append(field("Altered", f"run {run_id} no longer matches its digest", 10, "bold red"))
    return Screen(lines)


def render_triage(groups: Sequence["Group"], runs: int, limit: int, program: str) -> Screen:
    stored = words.plural(runs, "stored run")
    if not groups:
        return Screen([heading(f"Nothing recorded points to a failure in {stored}.")])
    troubled = sum(group.count for group in groups)
    lines = [
        heading(f"{troubled:,} of {stored} had trouble, in {words.plural(len(groups), 'way')}.")
    ]
    for rank, group in enumerate(groups[:limit], 1):
        lines += [BLANK, *_group(rank, group)]
    lines.append(BLANK)
    if len(groups) > limit:
        lines.append(aside(f"and {len(groups) - limit:,} more with --limit or --json"))
    lines.append(field("Next", f"{program} explain {groups[0].example.run_id}", 7))
    return Screen(lines, max_width=110)


def _group(rank: int, group: "Group") -> Iterator[Line]:
    number = f"{rank}. "
    indent = (" " * len(number), "")
    title = f"{group.title}: {group.subject}" if group.subject else group.title
    count = (words.plural(group.count, "run"), "bold")
    yield Line(words.one_line(title), "bold", ((number, "bold"),), (count,))
    verdicts = (f"{n:,} {words.verdict(verdict)}" for verdict, n in group.verdicts.items())
    yield Line(words.joined(*verdicts, words.cost(group.totals)), "dim", (indent,))
    example = group.example
    where = example.run_id if example.step is None else f"{example.run_id} step {example.step}"
    yield Line(words.one_line(example.summary), lead=(indent, (f"{where}  ", "cyan")), height=2)
    if group.signature and example.message and not group.subject:
        yield Line(
            words.one_line(example.message), "yellow", (indent, (" " * (len(where) + 2), ""))
        )
