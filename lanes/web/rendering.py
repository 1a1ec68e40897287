"""Fills the templates. They have the styles of the exports, and a session has their whole page."""

from functools import cache
from importlib.resources import files

from jinja2 import Environment, FunctionLoader
from starlette.responses import HTMLResponse, Response

from ...core import words
from ...core.diagnose.incidents import TITLES
from ...core.diagnose.risks import KINDS
from ...core.history.rows import first_request
from ...core.history.search import Match
from ...core.model import Incident, Risk
from ...core.render import html
from ...core.render.html.passages import prose
from ...core.render.report import Report, is_said, risk_label
from ...core.render.terminal import audit, blame, recurring
from . import dialogue
from .query import ALL, Query

_FOLDER = "open/"  # before the name of one of our own files


def page(name: str, values: dict[str, object], status: int = 200) -> HTMLResponse:
    return _response(_templates(), name, (), values, status)


def session_page(report: Report, values: dict[str, object]) -> HTMLResponse:
    """The exports' macros read globals, so it needs templates of its own."""

    def dismiss_form(found: Incident | Risk) -> object:
        forms = templates.get_template(f"{_FOLDER}dismiss.html").module
        return forms.risk(found) if isinstance(found, Risk) else forms.incident(found)  # type: ignore[attr-defined]

    given = _GLOBALS | html.page_values(report) | {"dismiss_form": dismiss_form}
    values["title"] = report.run.session.title or first_request(report.run) or ""
    templates = html.environment(FunctionLoader(_source), given)
    return _response(templates, "session", html.SCRIPTS, values, 200)


def icon(_: Query) -> Response:
    return Response(_source(f"{_FOLDER}icon.svg"), media_type="image/svg+xml")


def _response(
    templates: Environment,
    name: str,
    scripts: tuple[str, ...],
    values: dict[str, object],
    status: int,
) -> HTMLResponse:
    style = "\n".join(map(_source, (*html.STYLES, f"{_FOLDER}open.css")))
    script = "\n".join(map(_source, (*scripts, f"{_FOLDER}open.js")))
    policy = html.policy(style, script, forms="self") + "; img-src 'self'"  # for the tab's icon
    template = templates.get_template(f"{_FOLDER}{name}.html")
    text = template.render(values, policy=policy, style=style, script=script)
    return HTMLResponse(text.encode(errors="replace"), status, {"Content-Security-Policy": policy})


@cache
def _templates() -> Environment:
    return html.environment(FunctionLoader(_source), _GLOBALS)


def _source(name: str) -> str:
    if not name.startswith(_FOLDER):
        return html.source(name)
    return files(__package__).joinpath("templates", name.removeprefix(_FOLDER)).read_text("utf-8")


def _highlighted(match: Match) -> list[str]:
    """A snippet in parts, of which every second is a found word."""
    edges = [0]
    for start, end in match.highlights:
        edges += (max(start, edges[-1]), max(end, edges[-1]))
    return [match.snippet[start:end] for start, end in zip(edges, [*edges[1:], None], strict=True)]


_GLOBALS: dict[str, object] = {
    "ALL": ALL,
    "INCIDENTS": TITLES,
    "RISKS": KINDS,
    "Query": Query,
    "Report": Report,
    "audit_words": audit,
    "blame_words": blame,
    "dialogue": dialogue,
    "highlighted": _highlighted,
    "is_said": is_said,
    "prose": prose,
    "recurring_words": recurring,
    "risk_label": risk_label,
    "words": words,
}
