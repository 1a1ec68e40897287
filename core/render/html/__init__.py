"""The report as one HTML file that loads nothing.

All of it is written here, escaped by jinja2, so it reads without scripts. They only add search,
filters and keys, and they never make markup.
"""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256
from importlib.resources import files

from jinja2 import BaseLoader, Environment, FunctionLoader, StrictUndefined

from ... import words
from ...usage.breakdown import breakdown
from .. import details, usage
from ..report import Report, confidence_label, is_said, risk_label, unquoted
from . import charts, tree
from .passages import Passages, prose

STYLES = ("base.css", "answer.css", "charts.css", "timeline.css", "print.css")
SCRIPTS = ("steps.js", "filter.js", "navigate.js", "print.js")


def render(report: Report) -> str:
    return document("page.html", STYLES, SCRIPTS, **page_values(report))


def page_values(report: Report) -> dict[str, object]:
    """What `page.html` reads. `open` fills its blocks, and gives it a `dismiss_form`."""
    run = report.run
    return dict(  # noqa: C408
        dismiss_form=lambda _: "",
        usage=usage,
        details=details,
        words=words,
        prose=prose,
        is_said=is_said,
        unquoted=unquoted,
        confidence_label=confidence_label,
        risk_label=risk_label,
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


def document(template: str, styles: Sequence[str], scripts: Sequence[str], **given: object) -> str:
    """Fills a template. The page carries its own styles and scripts, and may load nothing."""
    style, script = ("\n".join(map(source, names)) for names in (styles, scripts))
    page = environment(FunctionLoader(source), given).get_template(template)
    return page.render(policy=policy(style, script), style=style, script=script)


def environment(loader: BaseLoader, given: Mapping[str, object]) -> Environment:
    templates = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(given)  # so that imported macros see them too
    return templates


def source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def policy(style: str, script: str, forms: str = "none") -> str:
    """Allows this style and this script, and nothing else."""
    return (
        f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        f"base-uri 'none'; form-action '{forms}'; require-trusted-types-for 'script'"
    )


def _hash(source: str) -> str:
    return "sha256-" + b64encode(sha256(source.encode()).digest()).decode()
