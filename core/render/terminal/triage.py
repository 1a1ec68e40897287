"""The causes that recur across stored runs, worst first."""

from collections.abc import Iterator, Sequence

from ... import words
from ...history.triage import Group
from .layout import BLANK, Line, Sheet, aside, field, heading


def render(groups: Sequence[Group], runs: int, limit: int, program: str) -> Sheet:
    stored = words.plural(runs, "stored run")
    if not groups:
        return Sheet([heading(f"Nothing recorded points to a failure in {stored}.")])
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
    return Sheet(lines, widest=110)


def _group(rank: int, group: Group) -> Iterator[Line]:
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
