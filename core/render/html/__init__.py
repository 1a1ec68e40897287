"""The report as one HTML file that loads nothing.

All of it is written here, escaped by jinja2, so it reads without scripts. They only add search,
filters and keys, and they never make markup.
"""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined

from ... import words
from ...model import Diagnosis, Run
from ...usage.breakdown import breakdown
from .. import details, incidents, report, usage
from ..timeline import timeline
from . import charts, tree
from .passages import Passages, prose

_STYLES = ("base.css", "answer.css", "charts.css", "timeline.css", "print.css")
_SCRIPTS = ("steps.js", "filter.js", "navigate.js")


def render(run: Run, diagnosis: Diagnosis) -> str:
    whole, cost = timeline(run, diagnosis), breakdown(run)
    passages = Passages(run, diagnosis)
    accounts = incidents.accounts(run, diagnosis)
    style, script = ("\n".join(map(_source, names)) for names in (_STYLES, _SCRIPTS))
    templates = Environment(
        loader=FunctionLoader(_source),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(usage=usage, details=details, report=report, words=words, prose=prose)
    templates.globals.update(run=run, diagnosis=diagnosis, cost=cost, passages=passages)
    return templates.get_template("page.html").render(
        policy=_policy(style, script),
        style=style,
        script=script,
        accounts=accounts,
        turns_told={account.incident.turn for account in accounts},
        hypotheses_first=incidents.follow_hypotheses(diagnosis, accounts),
        turns=tree.turns(whole),
        filters=tree.filters(whole),
        gantt=charts.gantt_chart(whole),
        by_step=charts.step_charts(whole),
    )


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _policy(style: str, script: str) -> str:
    """Allows this style and this script, and nothing else."""
    return (
        f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )


def _hash(source: str) -> str:
    return "sha256-" + b64encode(sha256(source.encode()).digest()).decode()
