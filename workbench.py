"""`Workbench`: what the command line, the lanes and `Debugger` all work on."""

import logging
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import asdict, replace

from .core import __version__, settings
from .core.diagnose import diagnose
from .core.errors import HOW_TO_REPAIR, RundebugError
from .core.filesystem import expanded
from .core.model import Diagnosis, Keep, Review, Run, SessionInfo
from .core.relative_paths import with_relative_paths, without_folder
from .core.render import export
from .core.render.report import Report
from .core.store import FromFile, Store
from .core.usage.prices import priced
from .policy import Policy, new_redactor, streamed

if TYPE_CHECKING:
    from .core.history.lessons import SeenBefore
    from .core.history.queries import History
    from .core.history.summary import StoreStatus, Summary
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
        self.home = expanded(home) if home else settings.home_folder()
        self.store = Store(self.home, self._upgraded)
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
        from .core.redact.providers import compile_in_background

        keep = self.keep(keep)
        with files.errors_named(path):
            trace = files.open_file(path, format, subagents, progress)
            compile_in_background()
            ids = self.add(trace.items, trace.format, keep, trace.digest())
        return [Imported(run_id, base_name(path), trace.format) for run_id in ids]

    def report(
        self,
        run: str | Imported,
        wrong: bool = False,
        text: bool = False,
        whole_paths: bool = False,
        unstored: Review | None = None,
    ) -> Report:
        """For the owner. With `wrong`, it names places to look even where no rule fires.

        Paths are relative to the project, unless `whole_paths`. An `unstored` review counts too.
        """
        loaded = self.load(run, text)
        if unstored:
            loaded = replace(loaded, reviews=(*loaded.reviews, unstored))
        shown = loaded if whole_paths else with_relative_paths(loaded)
        source = run.source if isinstance(run, Imported) else None
        return Report(shown, replace(diagnose(shown, wrong), source=source), loaded)

    def explain(
        self, run: str | Imported, wrong: bool = False, turn: int | None = None
    ) -> Diagnosis:
        report = self.report(run, wrong, whole_paths=True)
        return (report if turn is None else report.of_turn(turn)).diagnosis

    def dismiss_incident(self, run_id: str, number: int, undo: bool = False) -> None:
        """Note that the turn of that number was no incident, or take that back."""
        report = self.report(run_id)
        turn, is_dismissed = report.turn(number), number in report.run.dismissed
        if undo and not is_dismissed:
            raise RundebugError(f"Turn {number} of run {run_id} is not dismissed.")
        if not (is_dismissed or number in report.dismissible):
            raise RundebugError(f"Turn {number} of run {run_id} has no incident to dismiss.")
        self.store.dismiss(report.run, turn, undo)

    def dismiss_risk(self, run_id: str, kind: str, step: int, undo: bool = False) -> None:
        """The same for the risk of that kind which cites the step."""
        from .core.history.audit.standing import possible_risks

        report = self.report(run_id)
        run, risks = report.run, [*report.every_risk, *possible_risks(report.run)]
        named = [r for r in risks if r.kind == kind and any(c.step == step for c in r.evidence)]
        if not named:
            each = dict.fromkeys(f"{risk.kind} at step {risk.step}" for risk in risks)
            known = ", ".join(each) or "none"
            raise RundebugError(f"Run {run.id} has no such risk. It has {known}.")
        if undo and kind not in run.step(step).dismissed_risks:
            raise RundebugError(f"The risk at step {step} of run {run.id} is not dismissed.")
        # Two risks can cite one failure, and each is about its own first step.
        for risk in [each for each in named if each.step == step] or named[:1]:
            self.store.dismiss_risk(run, risk, undo)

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
        paths = export.targets(str(out), kind)
        return export.write(paths, self.shareable(run, names, with_prompts, turns), first, last)

    def load(self, run: str | Imported, text: bool = False) -> Run:
        """A run for the owner's own screen. It is redacted again only if they have hide rules."""
        stored = self._stored(run, text)
        if not self.settings.redact.hides_more:
            return stored
        from .core.ingest.second_redaction import redact_again

        return redact_again(stored, self.redactor())

    def _upgraded(self, run: Run) -> Run:
        from .upgrade import upgraded

        return upgraded(run, self.redactor())

    def _stored(self, run: str | Imported, text: bool) -> Run:
        ref = run.run_id if isinstance(run, Imported) else run
        return priced(self._prepared(self.store.load(ref, text)))

    def _prepared(self, run: Run) -> Run:
        if run.altered:
            self.warn(f"Run {run.id} no longer matches its digest. {HOW_TO_REPAIR}")
        return replace(run, prices=self.settings.prices)

    def history(
        self, run_ids: Collection[str] | None = None, state: object = None
    ) -> "AbstractContextManager[History]":
        """A snapshot for the views across runs. With `run_ids`, other runs may be missing."""
        from .core.history.queries import open_history

        shown = self.redactor().text if self.settings.redact.hides_more else None
        prices = self.settings.prices
        return open_history(self.store, self._prepared, prices, shown, self.warn, run_ids, state)

    def summaries(self, run_ids: Sequence[str] | None = None) -> "list[Summary]":
        """Every stored run, or those named, the most recently imported first."""
        from .core.history.queries import Filter

        with self.history(run_ids) as history:
            return history.runs(Filter(run_ids))

    def status(self, verify: bool = False) -> "StoreStatus":
        from .core.history.summary import StoreStatus

        with self.store.snapshot() as snapshot:
            return StoreStatus(
                version=__version__,
                home=str(self.home),
                runs=len(snapshot.ids()),
                size=self.store.size(),
                keep=self.settings.keep,
                lanes=asdict(self.settings.lanes),
                altered=tuple(snapshot.verify()) if verify else None,
            )

    def seen_before(self, run_id: str) -> "list[SeenBefore]":
        """What a run has in common with the other sessions of its project."""
        from .core.history.lessons import seen_before

        if not (others := self.store.same_project(run_id)):
            return []
        with self.history([run_id, *others]) as history:
            return seen_before(history, run_id, others)

    def shareable(
        self,
        run: str | Imported,
        names: bool = False,
        with_prompts: bool = False,
        turns: range | None = None,
        wrong: bool = False,
        whole_paths: bool = False,
    ) -> Report:
        """A report for others, with all its text redacted a second time under today's settings.

        Unless `with_prompts`, the person's words stay behind at `excerpts` and for some `turns`.
        At `excerpts`, so do the agent's, but for what the diagnosis cites.
        """
        from .core.ingest.second_redaction import export_finders, redact_again
        from .core.ingest.withheld import without_prompts, without_uncited_prose

        stored = self._stored(run, text=True)
        redactor = new_redactor(self.settings.redact, export_finders([stored], names))
        shared = redact_again(stored, redactor)  # first, since the prose may label a secret
        only_cited = shared.header.keep is Keep.EXCERPTS and not with_prompts
        if only_cited or (turns and not with_prompts):
            shared = without_prompts(shared)
        # The folder stays only so that it can be taken out of paths.
        shared = replace(shared, session=SessionInfo(folder=shared.session.folder))
        shared = shared if whole_paths else without_folder(shared)
        report = Report(shared, diagnose(shared, wrong))
        report = export.of_turns(report, turns) if turns else report
        shared = report.run
        if only_cited:
            shared = without_uncited_prose(shared, report.diagnosis.citations())
        return with_edits(replace(report, run=shared))

    def redactor(self) -> "Redactor":
        return new_redactor(self.settings.redact)

    def export_redactor(self, run_ids: Iterable[str]) -> "Redactor":
        """For an export that draws on these runs. It has learned from all their text."""
        from .core.ingest.second_redaction import export_finders, learn_stored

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
        return self.store.save(
            FromFile(fingerprint, digest), (streamed(run, forked_from) for run in runs)
        )


def with_edits(report: Report) -> Report:
    """So that a page can draw them as diffs, where the calls' arguments are kept."""
    from .adapters.tools import describe

    edits = {
        step.number: describe(step.tool or "", step.body.arguments).edits
        for step in report.run.steps
        if step.body and step.body.arguments
    }
    return replace(report, run=replace(report.run, edits=edits))


def base_name(path: str | Path) -> str:
    return os.fsencode(Path(path).name).decode(errors="replace")  # JSON has no raw bytes
