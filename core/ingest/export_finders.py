"""What the second redaction of an export looks for, beyond what an import hides."""

from collections.abc import Sequence
from pathlib import PureWindowsPath

from ..model import Run
from ..redact.authors import Authors
from ..redact.hosts import Hosts
from ..redact.identifiers import Identifiers
from ..redact.names import People
from ..redact.owners import Owners
from ..redact.spans import Finder
from ..relative_paths import shortener


def export_finders(runs: Sequence[Run], names: bool = False) -> list[Finder]:
    """They have yet to be shown the runs' text."""
    authors, projects, folders = Authors(), set[str | None](), set[str]()
    for run in runs:
        projects |= {run.session.project, PureWindowsPath(run.session.folder or "").name}
        relative = shortener(run)
        for step in run.steps:
            paths = (PureWindowsPath(relative(path)) for path in step.paths)  # either separator
            folders.update(part for path in paths if not path.root for part in path.parts)
            if step.line and step.body and step.body.result:
                authors.learn_output(step.line, step.body.result)
    finders: list[Finder] = [Hosts(), Owners(filter(None, projects), folders), authors]
    return [*finders, Identifiers(), *([People()] if names else [])]
