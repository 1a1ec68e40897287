"""The options that narrow the stored runs, and the dates that they take."""

import os
import posixpath
import re
import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple

import click
from msgspec.structs import replace

from ..adapters.projects import projects_around
from ..core import words
from ..core.diagnose.incidents import TITLES
from ..core.errors import RundebugError
from ..core.filesystem import expanded
from ..core.history.queries import EVERYTHING, Filter, History
from ..core.model import Verdict
from ..core.normalize import private_key, with_slashes
from ..core.relative_paths import is_absolute
from .output import Command, combined, note

_DAY = 86_400
_UNITS = {"h": 3_600, "d": _DAY, "w": 7 * _DAY}
_DAYS_AGO = {"today": 0, "yesterday": 1}
project_option = click.option(
    "--project", metavar="NAME|PATH", help="Only this project; . is where you are."
)
all_option = click.option("--all", "everywhere", is_flag=True, help="Every project's sessions.")


class Date(click.ParamType):  # type: ignore[type-arg]  # click 8.2 takes no parameter
    """An ISO date or time, `today`, `yesterday`, or an age such as `7d`. Days are local."""

    name = "date"

    def __init__(self, days_on: int = 0) -> None:
        self._days_on = days_on  # from a day without a time to the midnight that it stands for

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        if age := re.fullmatch(r"([0-9]{1,6})([hdw])", value):
            return time.time() - int(age[1]) * _UNITS[age[2]]
        if value in _DAYS_AGO:
            value = str(date.fromtimestamp(time.time()) - timedelta(_DAYS_AGO[value]))
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            self.fail("give a date such as 2026-03-01, 2026-03-01T09:30, yesterday or 7d.")
        with suppress(ValueError, OverflowError):
            date.fromisoformat(value)
            moment += timedelta(self._days_on)
        try:
            return moment.timestamp()
        except (ValueError, OverflowError, OSError):  # the system has no local time for that year
            return moment.replace(tzinfo=UTC).timestamp()


DATE = Date()
END_DATE = Date(1)  # a day stands for its end, so that `--until` includes it


_filter_options = combined(
    project_option,
    click.option("--since", type=DATE, help="Only sessions active since: 2026-03-01, today, 7d."),
    click.option("--until", type=END_DATE, help="Only sessions begun by then."),
    click.option("--harness", metavar="NAME", help="Only runs in this format."),
    click.option("--version", metavar="NUMBER", help="Only runs of this harness version: 2.1."),
    click.option("--model", metavar="NAME", help="Only runs with this in a model's name."),
    click.option("--branch", metavar="NAME", help="Only sessions that were on this git branch."),
    click.option("--touching", metavar="PATH", help="Only sessions that changed this file."),
    click.option(
        "--verdict",
        "verdicts",
        multiple=True,
        type=click.Choice([verdict.value for verdict in Verdict]),
        help="Only runs that end so.",
    ),
    click.option(
        "--incident",
        "incidents",
        multiple=True,
        type=click.Choice(list(TITLES)),
        metavar="KIND",
        help=f"Only runs with such an incident: {', '.join(TITLES)}.",
    ),
    click.option(
        "--grep", "text", metavar="TEXT", help="Only runs with this in title, project or summary."
    ),
)


class Filters(NamedTuple):
    """The options as they were typed. Only the store can tell which project or format is meant."""

    project: str | None = None
    others: Filter = EVERYTHING

    @property
    def given(self) -> bool:
        return self != Filters()

    def described(self, with_names: bool) -> list[str]:
        """For a page to send on. What was typed can name a project, so that is left out."""
        typed, form = self.others, "%Y-%m-%d %H:%M %Z"
        times = {"active since": typed.since, "begun before": typed.until}
        kinds = {"verdict": typed.verdicts, "incident": typed.incidents}
        plain = {"harness": typed.format, "version": typed.version, "model": typed.model}
        private = {"project": self.project, "branch": typed.branch, "file": typed.touching}
        private["search"] = typed.text
        return [
            *(f"{name} {words.local(at, form)}" for name, at in times.items() if at is not None),
            *(f"{name} {' or '.join(values)}" for name, values in kinds.items() if values),
            *(f"{name} {value}" for name, value in plain.items() if value),
            *(f"{n} {text}" if with_names else f"one {n}" for n, text in private.items() if text),
        ]

    def resolved(self, history: History) -> Filter:
        typed = self.others
        keys = None if self.project is None else _project_keys(self.project, history)
        path = typed.touching and posixpath.normpath(with_slashes(typed.touching))
        if path and keys is None and (here := _file_here(path, history)):
            keys, path = here
        format = typed.format and _format(typed.format, history)
        return replace(typed, project_keys=keys, touching=path or None, format=format)


def filters_runs(command: Command) -> Command:
    """Give a command the options that narrow the stored runs, and pass them on as `filters`."""

    @wraps(command)
    def run(*args: Any, **given: Any) -> None:
        typed = {name: given.pop(name) for name in Filter.__struct_fields__ if name in given}
        typed["format"] = given.pop("harness")  # `cost` has another option called --format
        others = Filter(**{name: value for name, value in typed.items() if value != ()})
        filters = Filters(given.pop("project"), others)
        command(*args, filters=filters, **given)

    return _filter_options(run)


def here_unless(everywhere: bool, filters: Filters, history: History) -> Filter:
    """Narrowed to the project that the user stands in, if that has runs and no other is named."""
    if everywhere and filters.project is not None:
        raise click.UsageError("Give --all or --project, not both.")
    wanted = filters.resolved(history)
    if everywhere or filters.project is not None or not (here := _project_keys(".", history)):
        return wanted
    name = history.project_labels[here[0]]
    note(f"Only the project {name}, which you are in. For every project, add --all.")
    return replace(wanted, project_keys=here)


def _project_keys(word: str, history: History) -> list[str]:
    """The stored projects of that name, or else the nearest one around that folder."""
    stored, folder = history.projects(), expanded(word)
    names = ((key, (name or "", history.project_labels[key])) for key, name in stored.items())
    if named := [key for key, own in names if word.casefold() in map(str.casefold, own)]:
        return named
    roots = [word]  # as it was recorded, perhaps on another machine
    with suppress(OSError):  # the working folder may be gone
        if folder.is_absolute() or folder.is_dir():
            roots += [project.root for project in projects_around(folder)]
    return [key for key in map(private_key, roots) if key in stored][:1]


def _file_here(path: str, history: History) -> tuple[list[str], str] | None:
    """The stored project that a file is in, and its path from the root of that."""
    file, stored = Path(os.path.realpath(path)), history.projects()
    is_placed = os.path.lexists(file) or is_absolute(path) or path.startswith("../")
    for project in projects_around(file) if is_placed else ():
        if (key := private_key(project.root)) in stored:
            return [key], "/" + "/".join(file.relative_to(project.checkout_of(file)).parts)
    return None


def _format(harness: str, history: History) -> str:
    if history.runs(Filter(format=harness), limit=1):
        return harness
    from ..adapters import registry

    name = registry.ALIASES.get(harness) or harness
    if name not in registry.names():
        raise RundebugError(f"--harness must be one of {', '.join(registry.names())}")
    return name
