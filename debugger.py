"""`Debugger`: the Python API."""

from collections.abc import Callable
from pathlib import Path

from .core.model import Diagnosis, JsonObject, plain
from .core.render.details import timeline_record
from .core.usage.breakdown import breakdown
from .workbench import Imported, Workbench


class Debugger:
    """Imports traces into a private store, explains them and exports them.

    A `run` is an id, a unique prefix of one, "last", or what `import_file` returned.
    Whatever is refused raises `RundebugError`.
    """

    def __init__(self, home: str | Path | None = None) -> None:
        self._workbench = Workbench(home)

    def import_file(
        self,
        path: str | Path,
        format: str | None = None,
        keep: str | None = None,
        subagents: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> list[Imported]:
        """Redact and store every run in a trace file. `progress` is told the share done."""
        return self._workbench.import_file(path, format, keep, subagents, progress)

    def explain(
        self, run: str | Imported, wrong: bool = False, *, turn: int | None = None
    ) -> Diagnosis:
        """Diagnose a run, or one `turn` of it. With `wrong`, name places to look in any case."""
        return self._workbench.explain(run, wrong, turn)

    def timeline(self, run: str | Imported) -> JsonObject:
        """What `timeline --json` prints."""
        return self._played(run, None, None, text=False)

    def replay(
        self, run: str | Imported, first: int | None = None, last: int | None = None
    ) -> JsonObject:
        """What `replay --json` prints: the steps, with all the text that is kept of them."""
        return self._played(run, first, last, text=True)

    def cost(self, run: str | Imported) -> JsonObject:
        """What `cost --json` prints."""
        return plain(breakdown(self._workbench.load(run)))

    def runs(self) -> list[JsonObject]:
        """What `list --json` prints: the stored runs, the most recently imported first."""
        return [summary.as_json() for summary in self._workbench.summaries()]

    def status(self, verify: bool = False) -> JsonObject:
        """What `status --json` prints."""
        return plain(self._workbench.status(verify))

    def export(
        self,
        run: str | Imported,
        out: str | Path,
        kind: str | None = None,
        names: bool = False,
        first: int | None = None,
        last: int | None = None,
        *,
        with_prompts: bool = False,
        turn: int | range | None = None,
    ) -> list[Path]:
        """Write private files. A folder gets the report and the replay.

        A run kept as `excerpts` gives up the person's words only `with_prompts`.
        So does an export of one `turn`, or of a range of them.
        """
        turns = range(turn, turn + 1) if isinstance(turn, int) else turn
        return self._workbench.export(run, out, kind, names, first, last, with_prompts, turns)

    def _played(
        self, run: str | Imported, first: int | None, last: int | None, text: bool
    ) -> JsonObject:
        report = self._workbench.report(run, text=True, whole_paths=True)
        return plain(timeline_record(report, report.between(first, last), text))
