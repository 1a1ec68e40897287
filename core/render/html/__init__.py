"""The report as one HTML file that loads nothing.

All of it is written here, escaped by jinja2, so it reads without scripts. They only add search,
filters and keys, and they never make markup.
"""

from ... import words
from ...usage.breakdown import breakdown
from .. import details, usage
from ..report import NOT_PROOF, Report, confidence_label, is_said
from . import charts, tree
from .document import document
from .passages import Passages, prose

_STYLES = ("base.css", "answer.css", "charts.css", "timeline.css", "print.css")
_SCRIPTS = ("steps.js", "filter.js", "navigate.js", "print.js")


def render(report: Report) -> str:
    run = report.run
    return document(
        "page.html",
        _STYLES,
        _SCRIPTS,
        usage=usage,
        details=details,
        words=words,
        prose=prose,
        is_said=is_said,
        confidence_label=confidence_label,
        not_proof=NOT_PROOF,
        report=report,
        run=run,
        diagnosis=report.diagnosis,
        totals=report.totals | {"Size": tree.size(run)},
        files=tree.files(run),
        cost=breakdown(run),
        passages=Passages(report),
        turns_told={incident.turn for incident in report.told},
        turns=tree.turns(report),
        endings=tree.endings(report),
        filters=tree.filters(report),
        gantt=charts.gantt_chart(report),
        by_step=charts.step_charts(report),
    )
