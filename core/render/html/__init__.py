"""The report as one HTML file that loads nothing.

All of it is written here, escaped by jinja2, so it reads without scripts. They only add search,
filters and keys, and they never make markup.
"""

from ... import words
from ...model import Diagnosis, Run
from ...usage.breakdown import breakdown
from .. import details, incidents, report, usage
from ..timeline import timeline
from . import charts, tree
from . import passages as missing_text
from .document import document
from .passages import Passages, prose
from .tree import files

_STYLES = ("base.css", "answer.css", "charts.css", "timeline.css", "print.css")
_SCRIPTS = ("steps.js", "filter.js", "navigate.js", "print.js")


def render(run: Run, diagnosis: Diagnosis) -> str:
    whole, cost = timeline(run, diagnosis), breakdown(run)
    passages = Passages(run, diagnosis)
    accounts = incidents.accounts(run, diagnosis)
    return document(
        "page.html",
        _STYLES,
        _SCRIPTS,
        usage=usage,
        details=details,
        report=report,
        words=words,
        prose=prose,
        missing_text=missing_text,
        run=run,
        diagnosis=diagnosis,
        totals=report.totals(diagnosis) | {"Size": tree.size(run)},
        files=files(run),
        cost=cost,
        passages=passages,
        accounts=accounts,
        turns_told={account.incident.turn for account in accounts},
        hypotheses_first=incidents.follow_hypotheses(diagnosis, accounts),
        turns=tree.turns(whole),
        endings=tree.endings(run),
        filters=tree.filters(whole),
        gantt=charts.gantt_chart(whole),
        by_step=charts.step_charts(whole),
    )
