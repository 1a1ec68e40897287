"""What the commands of the model lane share."""

import json
from typing import TYPE_CHECKING

import click

from ..core.errors import RundebugError
from ..core.model import Json
from ..core.settings import require_lane
from ..workbench import Workbench
from .output import combined, note, program, timeout_option

if TYPE_CHECKING:
    from ..lanes.model import Model

READERS = ("claude", "hermes", "openai")
model_options = combined(
    click.option("--model", "name", metavar="NAME", help="Another model than the configured one."),
    timeout_option(120, "For each request to the model."),
    click.option("--dry-run", is_flag=True, help="Print what would be sent, and send nothing."),
)


def select_model(
    workbench: Workbench,
    name: str | None,
    seconds: float,
    dry_run: bool = False,
    reader: str | None = None,
) -> "Model":
    """The one of `READERS` that the user named, else the configured endpoint, else the host's."""
    require_lane(workbench.settings, "model", program())
    from ..lanes.model import ClaudeCode, Endpoint, Host

    settings = workbench.settings.model
    host = click.get_current_context().meta.get("host_llm")
    if reader == "claude":
        return ClaudeCode.installed(name, seconds)
    if reader == "hermes" and host is None:
        raise RundebugError("Hermes's model is there only under: hermes run-debug review")
    if reader == "hermes" or (host is not None and not (reader or settings.base_url)):
        return Host(host, name, seconds)
    endpoint = Endpoint(settings, name or settings.name, seconds)
    if not dry_run:
        endpoint.check(program())
    return endpoint


def show_request(model: "Model", request: dict[str, Json], as_json: bool) -> None:
    note(f"Nothing was sent. This would go to {model.destination}:")
    click.echo(json.dumps(request, indent=None if as_json else 2))
