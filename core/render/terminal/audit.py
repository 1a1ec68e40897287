"""The screen of `audit`, and the words that it shares with the note for a pull request."""

from collections.abc import Iterator

from ... import words
from ...history.audit import Audit
from ...history.audit.standing import Standing
from ..report import Report, risk_label
from .blame import line_spans
from .explain import evidence_rows
from .layout import BLANK, INDENT, Line, Screen, aside, field, fields, heading

IN_FULL = 5  # risks; the others get a line each
UNSEEN = "This is what the sessions record. It cannot show what you ran yourself, or what CI ran."

_NAMES = 10
_FILES = 3


def render_audit(audit: Audit, program: str) -> Screen:
    lines = [heading(headline(audit))]
    if said := state(audit):
        lines += [BLANK, Line(said, height=None)]
    for rank, each in enumerate(audit.risks[:IN_FULL], 1):
        lines += [BLANK, *_risk(rank, each)]
    lines += [BLANK] if audit.risks[IN_FULL:] else []
    for rank, (session, risk, _) in enumerate(audit.risks[IN_FULL:], IN_FULL + 1):
        place = f"{session.run.id} step {risk.step}"
        lines += [Line(risk.title, lead=((f"{rank}. ", ""),), tail=((place, "dim"),))]
    rows = [field(name, text, _NAMES, height=3) for name, text in summary(audit).items()]
    notes = [aside(words.one_line(f"{gap.statement} {gap.how_to_fill}")) for gap in audit.gaps]
    notes += [aside(UNSEEN)] if audit.run_ids else []
    for session, risk, _ in audit.risks[:1]:
        show = f"{program} timeline {session.run.id} --step {risk.step}"
        dismiss = f"{program} dismiss {session.run.id} --risk {risk.kind} --step {risk.step}"
        rows += fields("Next", [show, dismiss], _NAMES)
    return Screen([*lines, *([BLANK] if rows else []), *rows, *([BLANK] if notes else []), *notes])


def headline(audit: Audit) -> str:
    compared = words.one_line(f"{audit.branch or 'HEAD'} against {audit.base}")
    if not audit.files:
        return compared
    added = audit.added_lines
    size = f"{words.plural(len(audit.files), 'file')}, {words.plural(added, 'line')} added"
    if not audit.run_ids:
        return words.joined(compared, size)
    sessions = words.plural(len(audit.run_ids), "session")
    share = f"{words.percent(audit.attributed_lines / added)} by " if added else ""
    return words.joined(compared, f"{size}, {share}{sessions}", words.cost(audit.cost))


def state(audit: Audit) -> str:
    """Where there is no risk to show. It never says that all is well."""
    if not audit.files:
        return "No text file has changed, so there is nothing to audit."
    if not audit.run_ids:
        return "No stored session made these changes or ran on this branch, so nothing was audited."
    if not audit.risks:
        return "The rules found no risk. That does not show that the work is correct."
    return ""


def summary(audit: Audit) -> dict[str, str]:
    unknown = {each.path: each.added_lines - each.attributed_lines for each in audit.files}
    paths = sorted(filter(unknown.get, unknown), key=lambda path: -unknown[path])
    lines = words.plural(sum(unknown.values()), "line")
    named = words.first_few([f"{path} ({unknown[path]:,})" for path in paths], _FILES)
    rows = {
        "Claims": words.claims(claim for _, claim in audit.claims),
        "Other": f"{lines} not from a stored session: {named}" if paths else "",
        "Sessions": words.first_few(audit.run_ids, 8),
    }
    return {name: words.one_line(text) for name, text in rows.items() if text and audit.run_ids}


def places(standing: Standing) -> str:
    """`web/invoice.ts:10-52, api.py and 2 more`."""
    named = [
        f"{path}:{line_spans(lines, 3).replace(', ', ',')}" if lines else path
        for path, lines in standing.lines.items()
    ]
    return words.one_line(words.first_few(named, _FILES))


def _risk(rank: int, standing: Standing) -> Iterator[Line]:
    session, risk, _ = standing
    report = Report(session.run, session.diagnosis)
    time = session.run.step(risk.step).time
    lead, note = ((f"{rank}. ", "bold yellow"),), ((risk_label(risk), "dim"),)
    yield Line(words.one_line(risk.title), "bold", lead, note, 2)
    if where := places(standing):
        yield Line(where, "cyan", INDENT, height=2)
    when = words.joined(
        f"run {session.run.id}, turn {risk.turn}", words.day(time) if time else None
    )
    yield Line(when, "dim", INDENT)
    if risk.kind != "unchecked_change":  # whose citations are the files above
        shown, _ = report.to_quote(risk.evidence, 2)
        yield from evidence_rows(report, shown, 2)
    yield Line(words.one_line(risk.statement), lead=INDENT, height=3)
