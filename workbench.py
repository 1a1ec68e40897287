"""`Workbench`: what the command line, the lanes and `Debugger` all work on."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from .adapters.old_estimates import without_old_estimates
from .core import settings
from .core.diagnose import diagnose
from .core.errors import RundebugError
from .core.filesystem import expanded
from .core.model import FACTS_VERSION, Diagnosis, Keep, Run
from .core.render import export
from .core.render.turns import narrowed
from .core.store import Store
from .core.usage.prices import priced

if TYPE_CHECKING:
    from .core.history.summary import Summary
    from .core.model import Item
    from .core.redact import Redactor

# Adapters, observers and the redactor are slow to load, so they are imported where they are used.


class Imported(Struct, frozen=True):
    """One run of an imported file."""

    run_id: str
    source: str | None  # the file's base name
    format: str


class Workbench:
    """The store and settings of one home folder, with import and export, which both redact."""

    def __init__(self, home: str | Path | None = None) -> None:
        self.home = expanded(home or os.environ.get("RUNDEBUG_HOME") or _data_folder())
        self.store = Store(self.home)

    @property
    def settings(self) -> settings.Settings:
        return settings.load(self.home)

    def import_file(
        self,
        path: str | Path,
        format: str | None = None,
        keep: str | None = None,
        subagents: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> list[Imported]:
        """Redact and store every run in a trace file. `progress` is told the share done."""
        from .adapters import files, registry

        keep = self._keep(keep)
        with files.errors_named(path):
            source = files.open_source(path, subagents)
            name, adapter = registry.choose(source, format)
            items = files.ItemPasses(source, name, adapter, 3 if subagents else 2, progress)
            if subagents:  # their files belong in the fingerprint, and only reading finds them
                deque(items, maxlen=0)
            ids = self.add(lambda: items, name, keep, f"{source.digest()} {subagents}")
        base_name = os.fsencode(Path(path).name).decode(errors="replace")  # JSON has no raw bytes
        return [Imported(run_id, base_name, name) for run_id in ids]

    def explain(
        self, run: str | Imported, wrong: bool = False, turn: int | None = None
    ) -> Diagnosis:
        """Diagnose a run. With `wrong`, name places to look even where no rule fires."""
        loaded = self.load(run)
        source = run.source if isinstance(run, Imported) else None
        diagnosis = replace(diagnose(loaded, wrong), source=source)
        return diagnosis if turn is None else narrowed(loaded, diagnosis, turn)

    def export(
        self,
        run: str | Imported,
        out: str | Path,
        kind: str | None = None,
        names: bool = False,
        first: int | None = None,
        last: int | None = None,
        with_prompts: bool = False,
    ) -> list[Path]:
        """Write private files. A folder gets the report and the replay."""
        paths = export.targets(str(out), kind)
        return export.write(paths, self.shareable(run, names, with_prompts), first, last)

    def load(self, run: str | Imported, text: bool = False) -> Run:
        """A run for the owner's own screen. It is redacted again only if they have hide rules."""
        stored = self._stored(run, text)
        if not self.settings.redact.hides_more:
            return stored
        from .core.ingest.retain import redact_again

        return redact_again(stored, self.redactor())

    def _stored(self, run: str | Imported, text: bool) -> Run:
        ref = run.run_id if isinstance(run, Imported) else run
        return priced(self._recorded(self.store.resolve(ref), text))

    def _recorded(self, run_id: str, text: bool = False) -> Run:
        return without_old_estimates(self.store.load(run_id, text=text))

    def summaries(self, run_ids: Collection[str] | None = None) -> "list[Summary]":
        from .core.history.listing import summaries
        from .core.history.summary import redacted

        found = summaries(self.store, run_ids, self._recorded)
        if not self.settings.redact.hides_more:
            return found
        redactor = self.redactor()
        return [redacted(summary, redactor) for summary in found]

    def shareable(
        self, run: str | Imported, names: bool = False, with_prompts: bool = False
    ) -> Run:
        """A run with all its text, redacted a second time under today's settings.

        At `excerpts`, the person's words stay behind unless they are asked for.
        """
        from .adapters.tools import describe
        from .core.ingest.retain import redact_again, without_prompts

        shared = redact_again(self._stored(run, text=True), self.redactor(names))
        if shared.header.keep is Keep.EXCERPTS and not with_prompts:
            shared = without_prompts(shared)
        edits = {
            step.number: describe(step.tool or "", step.body.arguments).edits
            for step in shared.steps
            if step.body and step.body.arguments
        }
        return replace(shared, edits=edits)

    def redactor(self, names: bool = False) -> "Redactor":
        from .core.redact import Redactor

        return Redactor(**msgspec.structs.asdict(self.settings.redact), names=names)

    def _keep(self, keep: str | None) -> Keep:
        if keep is not None and keep not in list(Keep):
            raise RundebugError(f"keep must be one of {', '.join(Keep)}")
        return Keep(keep or self.settings.keep)

    def add(
        self,
        items: "Callable[[], Iterable[Item]]",
        format: str,
        keep: str | None = None,
        fingerprint: str | None = None,
        forked_from: str | None = None,
    ) -> list[str]:
        """Store all runs or none. A known `fingerprint` with the same options is a no-op."""
        from .adapters.tools import describe
        from .core.ingest import redacted_runs

        keep = self._keep(keep)
        if fingerprint:
            options = (fingerprint, format, keep, self.settings.redact, FACTS_VERSION)
            fingerprint = hashlib.sha256(msgspec.json.encode(options)).hexdigest()
            if known := self.store.imported(fingerprint):
                return known
        runs = redacted_runs(items, format, keep, describe, self.redactor)
        with self.store.importing(fingerprint) as batch:
            if batch.known:  # another process stored it meanwhile
                return batch.known
            ids = []
            for run in runs:
                writer = batch.new_run()
                writer.add(run.steps)
                ids.append(writer.finish(replace(run.header(), forked_from=forked_from)))
                writer.describe(run.session())
            return ids


def _data_folder() -> Path:
    import platformdirs

    return platformdirs.user_data_path("rundebug")
