"""Stored runs as rows: `list`, and the overview that ends a scan."""

from collections.abc import Iterator, Sequence

from ... import words
from ...diagnose.incidents import TITLES
from ...history.overview import Overview
from ...history.summary import Summary
from ...model import Verdict
from .layout import BLANK, Line, Screen, aside, cut, field, heading

_HEADINGS = ("Run", "Last step (UTC)", "Harness", "Turns", "Incidents", "Cost", "Verdict")
_FIGURES = range(3, 6)
_HARNESS_WIDTH = 10  # so that a row fits in 80 columns


def render_runs(summaries: Sequence[Summary], stored: int, program: str) -> Screen:
    return Screen(_rows(summaries) if summaries else [no_runs(stored, program)])


def no_runs(stored: int, program: str) -> Line:
    if stored:
        return aside(f"No stored run matches. `{program} list` shows them all.")
    return aside(f"No run is stored yet. Begin with: {program} import FILE")


def render_overview(overview: Overview, program: str) -> Screen:
    total = sum(overview.incidents.values())
    counts = {"session": overview.sessions, "turn": overview.turns, "incident": total}
    counted = (words.plural(count, noun) for noun, count in counts.items())
    lines = [heading(words.joined(*counted, words.cost(overview.cost)))]
    if total:
        lines.append(BLANK)
        for kind, count in overview.incidents.items():
            lines.append(Line(TITLES.get(kind, kind), lead=((f"{count:>7,}  ", "bold"),)))
    if overview.incident_cost.cost_usd:
        lines += [BLANK, Line(f"Spent on mending them: {words.cost(overview.incident_cost)}")]
    if runs := overview.worth_opening:
        lines += [BLANK, heading("Most worth opening"), *_rows(runs)]
        lines += [BLANK, field("Next", f"{program} explain {runs[0].run_id}", 7)]
    return Screen(lines)


def named(project: str | None, title: str | None) -> str:
    """`billing · "Add VAT to invoices"`."""
    return words.one_line(words.joined(project, title and f'"{title}"'))


def _rows(summaries: Sequence[Summary]) -> Iterator[Line]:
    rows = [_cells(summary) for summary in summaries]
    widths = [max(map(len, cells)) for cells in zip(_HEADINGS, *rows, strict=True)]
    form = "  ".join(
        f"{{:{'>' if at in _FIGURES else '<'}{widths[at]}}}" for at in range(1, len(widths) - 1)
    )
    indent = ((" " * (widths[0] + 2), ""),)

    def line(cells: Sequence[str], first: str, middle: str, last: str) -> Line:
        lead = (cells[0].ljust(widths[0]), first), (f"  {form.format(*cells[1:-1])}  ", middle)
        return Line(cells[-1], last, lead)

    yield line(_HEADINGS, "bold", "bold", "bold")
    for summary, cells in zip(summaries, rows, strict=True):
        quiet = summary.verdict is Verdict.NO_FINDINGS
        yield line(cells, "cyan", "dim" if summary.superseded_by else "", "" if quiet else "yellow")
        if about := _about(summary):
            yield Line(about, "dim" if summary.superseded_by else "bold", indent)
        if not quiet:
            yield Line(words.one_line(summary.summary), "dim", indent)


def _cells(summary: Summary) -> tuple[str, ...]:
    return (
        summary.run_id,
        "unknown" if summary.ended_at is None else words.utc(summary.ended_at)[:16],
        cut(summary.format, _HARNESS_WIDTH),
        f"{summary.turns:,}",
        f"{summary.incident_count:,}",
        words.price(summary.totals),
        words.verdict(summary.verdict),
    )


def _about(summary: Summary) -> str:
    by_model = summary.incidents_by.get("model", 0)
    return words.joined(
        summary.superseded_by and f"superseded by {summary.superseded_by}",
        summary.forked_from and f"fork of {summary.forked_from}",
        f"{words.plural(by_model, 'incident')} by a model" if by_model else None,
        named(summary.project, summary.title),
    )
