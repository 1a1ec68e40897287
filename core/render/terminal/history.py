"""The screens about many runs: `list`, `search`, `triage --by`, `status` and a scan's."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace
from rich.filesize import decimal

from ... import words
from ...diagnose.incidents import TITLES
from ...history.rates import FEWEST_SESSIONS, FEWEST_TURNS, Rate, Rates
from ...history.search import Hit
from ...history.summary import Overview, StoreStatus, Summary
from ...model import Verdict
from .layout import (
    BLANK,
    Line,
    Screen,
    aside,
    cut,
    field,
    heading,
    more_in_json,
    next_commands,
    table,
)

_HEADINGS = ("Run", "Last step", "Harness", "Turns", "Incidents", "Cost", "Verdict")
_FIGURES = range(3, 6)
_HARNESS_WIDTH = 10  # so that a row fits in 80 columns
_NO_DIFFERENCE = "the sample is too small to tell the groups apart"
_SPEAKERS = {"person": "you"}
_SEARCHED = "Only the kept messages, commands, paths and errors count."


def render_runs(summaries: Sequence[Summary], has_runs: bool, program: str) -> Screen:
    return Screen(_rows(summaries) if summaries else [no_runs(has_runs, program)])


def no_runs(has_runs: bool, program: str) -> Line:
    if has_runs:
        return aside(f"No stored run matches. `{program} list` shows them all.")
    return aside(f"No run is stored yet. Begin with: {program} import FILE")


def render_hits(hits: Sequence[Hit], limit: int, has_runs: bool, program: str) -> Screen:
    if not hits:
        none = aside(f"No session searched has all of these words. {_SEARCHED}")
        return Screen([none if has_runs else no_runs(False, program)])
    lines = [line for hit in hits[:limit] for line in _hit(hit)]
    if hits[limit:]:
        lines.append(aside(f"More sessions match. Add a word, a filter or --limit {limit * 3}."))
    step = next((f" --step {each.step}" for each in hits[0].matches if each.step), "")
    return Screen([*lines, *next_commands(f"{program} timeline {hits[0].run.run_id}{step}")])


def _hit(hit: Hit) -> Iterator[Line]:
    run = hit.run
    when = words.joined(run.format, None if run.ended_at is None else words.day(run.ended_at))
    lead = ((f"{run.run_id}  ", "cyan"),)
    yield Line(words.session_name(run.project, run.title), "bold", lead, ((cut(when, 25), "dim"),))
    for match in hit.matches:
        place = f"turn {match.turn} step {match.step}" if match.step else ""
        lead = ((f"  {place:<17} {_SPEAKERS.get(match.origin, match.origin):<6}", "dim"),)
        yield Line(match.snippet, lead=lead, highlights=match.highlights)
    yield BLANK


def render_overview(overview: Overview, program: str) -> Screen:
    total = sum(overview.incidents.values())
    counts = {"session": overview.sessions, "turn": overview.turns, "incident": total}
    counts |= {"risk": overview.risks} if overview.risks else {}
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
        lines += [BLANK, *next_commands(f"{program} explain {runs[0].run_id}")]
    return Screen(lines)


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
        "unknown" if summary.ended_at is None else words.local(summary.ended_at)[:16],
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
        words.plural(summary.risk_count, "risk") if summary.risk_count else None,
        f"{words.plural(by_model, 'incident')} by a model" if by_model else None,
        words.session_name(summary.project, summary.title),
    )


def render_rates(groups: Sequence[Rates], limit: int, has_runs: bool, program: str) -> Screen:
    if not groups:
        return Screen([no_runs(has_runs, program)])
    shown = groups[:limit]
    names = (f"By {groups[0].by}", "sessions", "turns", "incidents", "risks", "cost")
    units = ("", "", "", "per 100 turns", "per 100", "per turn")
    rows = [row for each in shown for row in _rate_rows(each)]
    lines = [*table(names, [units, *rows]), *more_in_json(len(groups) - len(shown)), BLANK]
    lines += [Line(each, height=None) for each in _differences(groups)]
    small = f" Too small is under {FEWEST_SESSIONS} sessions or {FEWEST_TURNS} turns."
    notes = "Below each rate is its 95% interval. The groups had different tasks."
    return Screen([*lines, aside(notes + small * any(each.too_small for each in shown))], 90)


def _rate_rows(group: Rates) -> list[tuple[str, ...]]:
    counts, cost = (group.incidents_per_100_turns, group.risks_per_100_turns), group.cost_per_turn
    sizes = words.one_line(group.name or "(unknown)"), f"{group.sessions:,}", f"{group.turns:,}"
    price = words.price(replace(group.cost, cost_usd=cost and cost.value))
    row = *sizes, *(f"{each.value:.1f}" for each in counts), price
    if group.too_small:
        return [row, ("  too small to tell", *[""] * 5)]
    ranges = *(_range(each, "{:.1f}".format) for each in counts), _range(cost, words.money)
    return [row, ("", "", "", *ranges)]


def _range(rate: Rate | None, spelled: Callable[[float], str]) -> str:
    if rate is None or rate.low is None or rate.high is None:
        return ""
    return f"{spelled(rate.low)}-{spelled(rate.high).lstrip('$')}"


def _differences(groups: Sequence[Rates]) -> Iterator[str]:
    if not groups[1:]:
        yield "There is only one group, so nothing to compare."
        return
    measures: dict[str, list[Rate | None]] = {
        "Incidents": [each.incidents_per_100_turns for each in groups],
        "Risks": [each.risks_per_100_turns for each in groups],
        "Cost": [each.cost_per_turn for each in groups],
    }
    unclear = []
    for measure, own in measures.items():
        found = [
            f"{rate.differs} in {words.one_line(group.name or '(unknown)')}"
            for group, rate in zip(groups, own, strict=True)
            if rate and rate.differs
        ]
        if found:
            yield f"{measure}: {', and '.join(found)}, than in the rest."
        else:
            unclear.append(measure)
    if unclear:
        yield f"{', '.join(unclear).capitalize()}: {_NO_DIFFERENCE}."


def render_status(status: StoreStatus) -> Screen:
    lanes = (f"{name} {'on' if on else 'off'}" for name, on in status.lanes.items())
    values = {
        "Version": status.version,
        "Home": status.home,
        "Store": words.joined(words.plural(status.runs, "run"), decimal(status.size)),
        "Keep": status.keep,
        "Lanes": words.joined(*lanes),
    }
    lines = [field(name, text, 10) for name, text in values.items()]
    if status.altered == ():
        lines.append(field("Verified", "every run matches its digest", 10))
    for run_id in status.altered or ():
        lines.append(field("Altered", f"run {run_id} no longer matches its digest", 10, "bold red"))
    return Screen(lines)
