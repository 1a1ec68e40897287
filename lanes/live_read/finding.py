"""The sessions of a Hermes profile, for a scan."""

import os
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from ...adapters.files import Progress, Trace
from ...adapters.projects import Project, project_of
from ...bulk.jobs import Job
from ...bulk.scan import Session
from ...core.errors import InputError
from ...core.normalize import private_key
from .rows import DATABASE, list_sessions
from .session import FORMAT, open_session

BYTES_PER_MESSAGE = 3_000  # roughly


def has_sessions(profile: Path) -> bool:
    """It opens nothing, so it may be asked while the lane is off."""
    return os.path.isfile(profile / DATABASE)  # noqa: PTH113 (Path's can raise)


def hermes_sessions(profile: Path, project: Project | None) -> Iterator[Session]:
    root_of = cache(project_of)
    for each in list_sessions(profile):
        if project is None or project.holds(each.folder):
            root = project.root if project else each.folder and root_of(each.folder)
            name = f"{profile / DATABASE}, session {each.id}"
            job = Job(name, each.messages * BYTES_PER_MESSAGE, partial(_open, profile, each.id))
            identity = private_key(FORMAT, each.id)
            yield Session(FORMAT, identity, each.stamp, each.modified, root, job, DATABASE)


def _open(profile: Path, session: str, progress: Progress | None) -> Trace:
    try:
        return open_session(profile, session)
    except InputError:
        # It may have been busy, and the message names the profile: neither is for the store.
        raise OSError(0, "it cannot be read now. `import --session` says why") from None
