"""`Workbench`: what the command line, the lanes and `Debugger` all work on."""

import logging
import os
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from .adapters.old_estimates import without_old_estimates
from .core import settings
from .core.diagnose import diagnose
from .core.errors import HOW_TO_REPAIR, RundebugError
from .core.filesystem import expanded
from .core.model import Diagnosis, Keep, Run, SessionInfo
from .core.render import export
from .core.render.turns import narrowed
from .core.store import Store
from .core.usage.prices import priced
from .policy import Policy, new_redactor, streamed

if TYPE_CHECKING:
    from .core.history.queries import History
    from .core.history.recurring import SeenBefore
    from .core.history.summary import Summary
    from .core.model import Item
    from .core.redact import Redactor

_NEEDS_SCANNER = 100_000  # bytes; a smaller trace may hold nothing that looks like a token

# Adapters, observers and the redactor are slow to load, so they are imported where they are used.


class Imported(Struct, frozen=True):
    """One run of an imported file."""

    run_id: str
    source: str | None  # the file's base name
    format: str


class Workbench:
    """The store and settings of one home folder, with import and export, which both redact."""

    def __init__(self, home: str | Path | None = None) -> None:
        self.home = expanded(home) if home else settings.home_folder()
        self.store = Store(self.home)
        self.warn: Callable[[str], None] = logging.getLogger(__name__).warning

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
        from .adapters import files

        keep = self.keep(keep)
        with files.errors_named(path):
            trace = files.open_file(path, format, subagents, progress)
            if trace.size > _NEEDS_SCANNER:
                from .core.redact.providers import compile_in_background

                compile_in_background()
            ids = self.add(trace.items, trace.format, keep, trace.digest())
        return [Imported(run_id, base_name(path), trace.format) for run_id in ids]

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
        turns: range | None = None,
    ) -> list[Path]:
        """Write private files. A folder gets the report and the replay."""
        paths, scope = export.targets(str(out), kind), export.Scope(first, last, turns)
        return export.write(paths, self.shareable(run, names, with_prompts, turns), scope)

    def load(self, run: str | Imported, text: bool = False) -> Run:
        """A run for the owner's own screen. It is redacted again only if they have hide rules."""
        stored = self._stored(run, text)
        if not self.settings.redact.hides_more:
            return stored
        from .core.ingest.second_redaction import redact_again

        return redact_again(stored, self.redactor())

    def _stored(self, run: str | Imported, text: bool) -> Run:
        ref = run.run_id if isinstance(run, Imported) else run
        return priced(self._prepared(self.store.load(self.store.resolve(ref), text)))

    def _prepared(self, run: Run) -> Run:
        if run.altered:
            self.warn(f"Run {run.id} no longer matches its digest. {HOW_TO_REPAIR}")
        return replace(without_old_estimates(run), prices=self.settings.prices)

    def history(self, run_ids: Collection[str] | None = None) -> "AbstractContextManager[History]":
        """A snapshot for the views across runs. With `run_ids`, other runs may be missing."""
        from .core.history.queries import open_history

        shown = self.redactor().text if self.settings.redact.hides_more else None
        prices = self.settings.prices
        return open_history(self.store, self._prepared, prices, shown, self.warn, run_ids)

    def summaries(
        self, run_ids: Collection[str] | None = None, occurrences: bool = False
    ) -> "list[Summary]":
        """Every stored run, or those named, the most recently imported first."""
        with self.history(run_ids) as history:
            return history.summaries(run_ids, occurrences)

    def seen_before(self, run_id: str) -> "list[SeenBefore]":
        """What a run has in common with the other sessions of its project."""
        from .core.history.recurring import seen_before

        others = self.store.same_project(run_id)
        found = self.summaries([run_id, *others], occurrences=True) if others else []
        return seen_before(run_id, found)

    def shareable(
        self,
        run: str | Imported,
        names: bool = False,
        with_prompts: bool = False,
        turns: range | None = None,
        wrong: bool = False,
    ) -> Run:
        """A run with all its text, redacted a second time under today's settings.

        Unless `with_prompts`, the person's words stay behind at `excerpts` and for some `turns`.
        At `excerpts`, so do the agent's, but for what the diagnosis cites (see `explain`).
        """
        from .adapters.tools import describe
        from .core.ingest.export_finders import export_finders
        from .core.ingest.second_redaction import redact_again
        from .core.ingest.withheld import without_prompts, without_uncited_prose
        from .core.render.selected_turns import selected

        stored = self._stored(run, text=True)
        redactor = new_redactor(self.settings.redact, export_finders([stored], names))
        shared = redact_again(stored, redactor)  # first, since the prose may label a secret
        has_excerpts = shared.header.keep is Keep.EXCERPTS
        if (has_excerpts or turns) and not with_prompts:
            shared = without_prompts(shared)
        if has_excerpts and not with_prompts:
            found = diagnose(shared, wrong)
            found = selected(shared, found, turns)[1] if turns else found
            shared = without_uncited_prose(shared, found.citations())
        edits = {
            step.number: describe(step.tool or "", step.body.arguments).edits
            for step in shared.steps
            if step.body and step.body.arguments
        }
        # The folder stays only so that it can be taken out of paths.
        return replace(shared, edits=edits, session=SessionInfo(folder=shared.session.folder))

    def redactor(self) -> "Redactor":
        return new_redactor(self.settings.redact)

    def export_redactor(self, run_ids: Iterable[str]) -> "Redactor":
        """For an export that draws on these runs. It has learned from all their text."""
        from .core.ingest.export_finders import export_finders
        from .core.ingest.second_redaction import learn_stored

        runs = [self.store.load(run_id, False) for run_id in run_ids]
        redactor = new_redactor(self.settings.redact, export_finders(runs))
        for run in runs:
            learn_stored(run, redactor)
        return redactor

    def keep(self, keep: str | None) -> Keep:
        if keep is not None and keep not in list(Keep):
            raise RundebugError(f"keep must be one of {', '.join(Keep)}")
        return Keep(keep or self.settings.keep)

    def add(
        self,
        items: "Callable[[], Iterable[Item]]",
        format: str,
        keep: str | None = None,
        digest: str | None = None,
        forked_from: str | None = None,
    ) -> list[str]:
        """Store all runs or none. An input's known `digest` with the same options is a no-op."""
        policy = Policy(self.keep(keep), self.settings.redact)
        fingerprint = digest and policy.fingerprint(digest, format)
        if fingerprint and (known := self.store.imported(fingerprint)):
            return known
        runs = policy.redacted(items, format)
        return self.store.add(fingerprint, (streamed(run, forked_from) for run in runs))


def base_name(path: str | Path) -> str:
    return os.fsencode(Path(path).name).decode(errors="replace")  # JSON has no raw bytes
