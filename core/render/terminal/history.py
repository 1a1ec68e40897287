"""The screens about the whole store: `status` and `triage`."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from rich.filesize import decimal

from ... import words
from ...history.listing import StoreStatus
from ...history.recurring import Evidence
from .. import recurrences
from .layout import BLANK, Line, Screen, aside, field, heading

if TYPE_CHECKING:  # it loads the observer, which `status` does not need
    from ...history.triage import Group

_CITED = 3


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
    """Each section has up to `limit` groups."""
    stored = words.plural(runs, "stored run")
    ended, obstacles, incidents = (
        [group for group in groups if group.source == source]
        for source in ("verdict", "obstacle", "incident")
    )
    lines = [heading(f"Nothing recorded points to a failure in {stored}.")]
    if ended:
        troubled, ways = sum(group.count for group in ended), words.plural(len(ended), "way")
        lines = _section(f"{troubled:,} of {stored} had trouble, in {ways}.", ended, limit, _group)
    elif groups:
        lines = [heading(f"None of {stored} ended in trouble."), BLANK]
    lines += _section("Turns that went wrong in several sessions", incidents, limit, _recurring)
    lines += _section(
        "Obstacles that the agent got past again and again", obstacles, limit, _recurring
    )
    if groups:
        lines.append(field("Next", f"{program} explain {groups[0].example.run_id}", 7))
    if obstacles or incidents:
        lines.append(field("", f"{program} lessons", 7))
    return Screen(lines, max_width=110)


def cited(evidence: Sequence[Evidence]) -> str:
    shown = ", ".join(f"{each.run_id} step {each.step}" for each in evidence[:_CITED])
    return shown + (f" and {len(evidence) - _CITED:,} more" if evidence[_CITED:] else "")


def _section(
    title: str,
    groups: Sequence["Group"],
    limit: int,
    told: Callable[[int, "Group"], Iterator[Line]],
) -> list[Line]:
    lines = [heading(title), BLANK] if groups else []
    for rank, group in enumerate(groups[:limit], 1):
        lines += [*told(rank, group), BLANK]
    if len(groups) > limit:
        lines += [aside(f"and {len(groups) - limit:,} more with --limit or --json"), BLANK]
    return lines


def _recurring(rank: int, group: "Group") -> Iterator[Line]:
    number, seen = f"{rank}. ", group.seen
    indent = ((" " * len(number), ""),)
    count = (words.plural(seen.sessions, "session"), "bold")
    yield Line(words.one_line(group.title), "bold", ((number, "bold"),), (count,))
    told = words.joined(group.project, recurrences.lost(seen), recurrences.when(seen))
    yield Line(words.one_line(told), "dim", indent, height=2)
    if group.source == "obstacle" and group.example.message:
        yield Line(words.one_line(group.example.message), "yellow", indent)
    yield Line(cited(seen.evidence), "cyan", indent, height=2)


def _group(rank: int, group: "Group") -> Iterator[Line]:
    number = f"{rank}. "
    indent = (" " * len(number), "")
    title = f"{group.title}: {group.subject}" if group.subject else group.title
    count = (words.plural(group.count, "run"), "bold")
    yield Line(words.one_line(title), "bold", ((number, "bold"),), (count,))
    verdicts = (f"{n:,} {words.verdict(verdict)}" for verdict, n in group.verdicts.items())
    yield Line(
        words.joined(*verdicts, words.cost(group.totals), recurrences.when(group.seen)),
        "dim",
        (indent,),
    )
    example = group.example
    where = example.run_id if example.step is None else f"{example.run_id} step {example.step}"
    yield Line(words.one_line(example.summary), lead=(indent, (f"{where}  ", "cyan")), height=2)
    if group.signature and example.message and not group.subject:
        yield Line(
            words.one_line(example.message), "yellow", (indent, (" " * (len(where) + 2), ""))
        )
