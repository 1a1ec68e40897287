"""The pages, and what each reads from the store and the working tree."""

import traceback
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from itertools import islice
from pathlib import Path, PurePath
from typing import TypeVar

from starlette.responses import RedirectResponse, Response

from ...adapters.allow_rules import allow_rule
from ...core.errors import RundebugError, StoreError
from ...core.history import paging
from ...core.history.audit import Audit
from ...core.history.lessons import REFUSALS, Guide, lessons
from ...core.history.queries import EVERYTHING, Filter, History
from ...core.history.recurring import Sessions, by_project
from ...core.history.summary import OccurrenceKind
from ...core.history.triage import recurring
from ...core.normalize import private_key
from ...core.render.html.history import periods
from ...core.usage.prices import added
from ...workbench import Workbench, with_edits
from ..git.audit import Changes
from ..git.checkout import UnreadableError
from .query import ALL, Query
from .rendering import icon, page, session_page
from .working_tree import WorkingTree, stamp

T = TypeVar("T")
Guides = Mapping[str | None, Sequence[Guide]]
GuidePairs = tuple[tuple[str | None, tuple[Guide, ...]], ...]  # which can be part of a key

PAGE = 50  # sessions or files
_RECENT = 6
_FOR_LESSONS = 1_000  # the latest sessions, on the overview


class Pages:
    """`scan` imports the project's sessions, and `guides` reads its instructions for agents."""

    def __init__(
        self,
        workbench: Workbench,
        folder: Path,
        scan: Callable[[], None],
        guides: Callable[[], Guides],
    ) -> None:
        self._workbench, self._folder, self._scan, self._guides = workbench, folder, scan, guides
        self._tree = WorkingTree(workbench, folder)
        self._here = private_key(self._tree.checkout.project)
        self._cache = lru_cache(16)(lambda read, *given: read(*given))
        self._cached_for: object = None
        self._writes = 0  # our own, which a coarse clock may not tell apart
        self._routes: dict[tuple[str, str], Callable[[Query], Response]] = {
            ("GET", ""): self._overview,
            ("GET", "sessions"): self._sessions,
            ("GET", "session"): self._session,
            ("GET", "lessons"): self._lessons,
            ("GET", "audit"): self._audit,
            ("GET", "files"): self._files,
            ("GET", "file"): self._file,
            ("GET", "icon.svg"): icon,
            ("POST", "dismiss"): self._dismiss,
            ("POST", "scan"): self._scan_again,
        }

    def prepare(self) -> None:
        """Read the first pages now. After an upgrade that takes long, and a browser would hang."""
        self._stored(self._labels)  # what this derives and stores empties the cache
        for name in ("", "sessions"):
            self.respond("GET", name, {})

    def respond(self, method: str, name: str, given: Mapping[str, str]) -> Response:
        if not (route := self._routes.get((method.replace("HEAD", "GET"), name))):
            return _error(404, "There is no such page.", name)
        try:
            return route(Query.of(given))
        except RundebugError as error:
            return _error(404 if isinstance(error, StoreError | UnreadableError) else 400, error)
        except Exception as error:  # its message could quote the trace
            traceback.print_tb(error.__traceback__)
            return _error(500, f"rundebug failed with {type(error).__name__}. That is a bug in it.")

    def _overview(self, query: Query) -> Response:
        scope = self._scope(query)
        audit, no_audit = None, ""
        try:
            audit = self._audited("")[1] if scope.project == self._here else None
        except RundebugError as error:
            no_audit = str(error)
        found = self._stored(self._read_overview, scope, self._guides_now())
        return self._page("overview", scope, audit=audit, no_audit=no_audit, **found)

    def _sessions(self, query: Query) -> Response:
        scope = self._scope(query)
        query = query.changed(project=scope.project)
        rows, formats = self._stored(self._rows, query), self._stored(self._formats, scope)
        return self._page("sessions", query, rows=rows[:PAGE], more=rows[PAGE:], formats=formats)

    def _lessons(self, query: Query) -> Response:
        scope = self._scope(query)
        found = self._stored(self._read_lessons, scope, self._guides_now())
        return self._page("lessons", scope, **found)

    def _session(self, query: Query) -> Response:
        report = with_edits(self._workbench.report(query.id, text=True))
        scope = Query(report.run.session.project_key or ALL)
        return session_page(report, self._navigation("session", scope))

    def _audit(self, query: Query) -> Response:
        changes, audit = self._audited(query.base)
        diffs = self._tree.diffs(changes, audit, query.path)
        with self._history() as history:
            rows = paging.page_of(history, Filter(audit.run_ids), PAGE)
        query = query.changed(project=self._here)
        return self._page("audit", query, audit=audit, diffs=diffs, rows=rows)

    def _files(self, query: Query) -> Response:
        counts = self._stored(self._changed, Query(self._here))
        files = list(islice(self._tree.listed(query.q, counts, query.page * PAGE), PAGE + 1))
        query = query.changed(project=self._here)
        return self._page("files", query, files=files[:PAGE], more=files[PAGE:])

    def _file(self, query: Query) -> Response:
        blame = self._tree.blame(query.path, query.line)
        return self._page(
            "file", query.changed(project=self._here, path=blame.address), blame=blame
        )

    def _dismiss(self, query: Query) -> Response:
        if query.risk:
            self._workbench.dismiss_risk(query.id, query.risk, query.step, query.undo)
        else:
            self._workbench.dismiss_incident(query.id, query.turn, query.undo)
        self._writes += 1
        place = "" if query.undo else "#dismissed"
        return RedirectResponse(Query(id=query.id).link("session") + place, 303)

    def _scan_again(self, query: Query) -> Response:
        self._scan()
        return RedirectResponse(query.link("./"), 303)

    def _page(self, name: str, query: Query, **values: object) -> Response:
        return page(name, self._navigation(name, query) | values)

    def _navigation(self, name: str, query: Query) -> dict[str, object]:
        checkout, labels = self._tree.checkout, self._stored(self._labels)
        has_code = checkout.repository and query.project == self._here
        if checkout.repository and self._here not in labels:
            own = self._workbench.redactor().raw_text(PurePath(checkout.project).name)
            labels = labels | {self._here: own}
        scope = Query(query.project)
        return {
            "current": name,
            "query": query,
            "scope": scope,
            "projects": labels,
            "has_code": bool(has_code),
        }

    def _scope(self, query: Query) -> Query:
        """The project that is asked for, else the one where `open` was started, if it has runs."""
        return Query(
            query.project or (self._here if self._here in self._stored(self._labels) else ALL)
        )

    def _guides_now(self) -> GuidePairs:
        return tuple((key, tuple(own)) for key, own in self._guides().items())

    def _audited(self, base: str) -> tuple[Changes, Audit]:
        return self._stored(self._read_audit, base, self._tree.version(base))

    def _stored(self, read: Callable[..., T], *given: Hashable) -> T:
        """Read once for each state of the store. A kept snapshot would hold up `delete`."""
        path = self._workbench.store.path
        state = stamp(path), stamp(Path(f"{path}-wal")), self._workbench.settings, self._writes
        if state != self._cached_for:
            self._cache.cache_clear()
            self._cached_for = state
        found: T = self._cache(read, *given)
        return found

    def _history(self) -> AbstractContextManager[History]:
        return self._workbench.history(state=self._cached_for)

    def _labels(self) -> dict[str | None, str]:
        with self._history() as history:
            return history.project_labels

    def _rows(self, query: Query) -> list[paging.ListedSession]:
        """One more than a page, if there are more."""
        asked = query.page * PAGE, query.sort, query.reverse, query.q.strip()
        with self._history() as history:
            return paging.page_of(history, query.wanted, PAGE + 1, *asked)

    def _formats(self, scope: Query) -> dict[str, int]:
        with self._history() as history:
            return paging.sessions_by_format(history, scope.wanted)

    def _changed(self, scope: Query) -> dict[str, int]:
        with self._history() as history:
            return paging.sessions_by_file(history, scope.wanted)

    def _read_overview(self, scope: Query, guides: GuidePairs) -> dict[str, object]:
        with self._history() as history:
            by_day = paging.days(history, scope.wanted)
            latest = paging.sorted_ids(history, scope.wanted, _FOR_LESSONS)
            found, _ = _lessons(history, Filter(latest), guides)
            rows = paging.page_of(history, Filter(latest[:_RECENT]), _RECENT)
        cost = added(day.cost for day in by_day)
        return found | {"rows": rows, "days": by_day, "periods": periods(by_day), "cost": cost}

    def _read_lessons(self, scope: Query, guides: GuidePairs) -> dict[str, object]:
        with self._history() as history:
            found, projects = _lessons(history, scope.wanted, guides)
        return found | {"groups": recurring(projects)}

    def _read_audit(self, base: str, _version: Hashable) -> tuple[Changes, Audit]:
        changes = Changes(self._folder, base or None)
        return changes, changes.audited(self._workbench)


def _lessons(
    history: History, wanted: Filter, guides: GuidePairs
) -> tuple[dict[str, object], list[Sessions]]:
    runs = history.sessions(wanted, kinds=list(OccurrenceKind))
    projects, refusals = by_project(runs), history.occurrences(EVERYTHING, REFUSALS)
    found = lessons(projects, allow_rule, None, refusals, dict(guides))
    return {"lessons": found, "titles": {run.run_id: run.title for run in runs}}, projects


def _error(status: int, message: object, path: str = "") -> Response:
    return page("error", {"message": str(message), "root": "../" * path.count("/") or "./"}, status)
