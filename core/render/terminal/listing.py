"""The stored runs and the store's state, for the terminal."""

from collections.abc import Sequence

from rich.filesize import decimal

from ... import words
from ...history.listing import Status, Summary
from ...model import Verdict
from .layout import Line, Sheet, aside, field

_HEADINGS = ("Run", "Stored (UTC)", "Format", "Calls", "Verdict")


def render_runs(summaries: Sequence[Summary], program: str) -> Sheet:
    if not summaries:
        return Sheet([aside(f"No run is stored yet. Begin with: {program} import FILE")])
    rows = [_cells(summary) for summary in summaries]
    widths = [max(map(len, cells)) + 2 for cells in zip(_HEADINGS, *rows, strict=True)]

    def line(cells: Sequence[str], styles: Sequence[str], text: str, style: str = "") -> Line:
        padded = map(str.ljust, cells, widths)
        return Line(text, style, lead=tuple(zip(padded, styles, strict=True)))

    lines = [line(_HEADINGS, ["bold"] * len(_HEADINGS), "Summary", "bold")]
    for summary, cells in zip(summaries, rows, strict=True):
        quiet = summary.verdict is Verdict.NO_FINDINGS
        styles = ("cyan", "dim", "", "", "" if quiet else "bold yellow")
        fork = summary.forked_from and f"fork of {summary.forked_from}"
        text = words.joined(fork, "" if quiet else words.one_line(summary.summary))
        lines.append(line(cells, styles, text))
    return Sheet(lines, widest=220)


def _cells(summary: Summary) -> tuple[str, ...]:
    minute = words.utc(summary.stored_at)[:16]
    calls = f"{summary.totals.tool_calls:>5,}"
    return summary.run_id, minute, summary.format, calls, words.verdict(summary.verdict)


def render_status(status: Status) -> Sheet:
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
    return Sheet(lines)
