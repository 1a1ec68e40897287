"""Which risks of a branch's sessions still stand in its working tree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import inf
from posixpath import basename
from typing import NamedTuple

from msgspec.structs import replace

from ...diagnose.claims import CHECKS
from ...diagnose.index import Index
from ...diagnose.risks import is_dismissed, risks, severity
from ...diagnose.risks.failing import standing_failures
from ...diagnose.risks.standing import is_product, paths_of
from ...diagnose.risks.unchecked import is_enough, unchecked_edits, unchecked_risk
from ...model import Action, ClaimKind, FileChange, Risk, Run
from ...observe.claims import kind_of
from ...observe.paths import FILE
from ...observe.reach import folders_of
from ...observe.tampering import has_mark
from ...relative_paths import is_same_file, project_path
from ..blame import Session, Writer
from .later import CheckRun, check_runs
from .scope import Scope, until_each_left

_ABOUT_THE_CHANGES = ("failing_check", "unbacked_claim")


class ChangedFile(NamedTuple):
    """How a file differs from the base."""

    path: str
    added: dict[int, tuple[str, Writer | None]]  # each line that is not blank, by its number
    adders: frozenset[Writer]  # without the edits from before the base whose lines only moved
    removers: frozenset[Writer]  # the edits that took out lines which the base has
    is_deleted: bool = False


class Standing(NamedTuple):
    """A risk that nothing has settled, with the lines that it is about."""

    session: Session
    risk: Risk
    lines: dict[str, list[int]]  # by path, as the working tree numbers them


class Work(NamedTuple):
    """A session's part in the branch."""

    session: Session
    steps: set[int]
    run: Run  # up to where it left the branch


def standing_risks(
    files: Sequence[ChangedFile], scopes: dict[Session, Scope], works: list[Work]
) -> list[Standing]:
    """Worst first, and then the latest."""
    judge = _Judge(files, scopes, works)
    found = [each for work in works for each in judge.standing(work)]
    found = [each for each in found if not any(_repeats(later, each) for later in found)]
    return sorted(found, key=lambda e: (severity(e.risk), -_time(e.session, e.risk.step)))


def possible_risks(run: Run) -> list[Risk]:
    """All that the audit of any branch can show of a run, even if they were dismissed."""
    steps = tuple(replace(each, dismissed_risks=()) for each in run.steps)
    indexes = map(Index, until_each_left(replace(run, steps=steps)).values())
    return [each for index in indexes for each in (*risks(index), *standing_failures(index))]


class _Judge:
    """Tells which risks of a session the working tree or another session has settled."""

    def __init__(
        self, files: Sequence[ChangedFile], scopes: dict[Session, Scope], works: list[Work]
    ) -> None:
        self._files, self._scopes = {each.path: each for each in files}, scopes
        self._checks = list(_checks(files, scopes, works))
        self._last_run = _last_runs(works)
        self._writers = [(f.path, w) for f in files for w in (*f.adders, *f.removers)]
        # The lines that each change still has, by its session and number, and then by path.
        self._lines: dict[tuple[Session, int], dict[str, list[int]]] = defaultdict(dict)
        for path, file in self._files.items():
            for each in file.removers:
                if not each.change.added:
                    self._lines[each.session, each.change.number][path] = []
            for number, (_, writer) in file.added.items():
                if writer:
                    own = self._lines[writer.session, writer.change.number]
                    own.setdefault(path, []).append(number)

    def standing(self, work: Work) -> Iterator[Standing]:
        session, steps = work.session, work.steps
        # What the rules found and the person never answered is news here too.
        answered = [each for each in session.diagnosis.incidents if each.reaction]
        index = Index(work.run)
        found = risks(index, answered)
        if not any(is_product(change) for _, change in index.changes.values()):
            found += tuple(self._failures_of_others_edits(index))
        elif not self._has_changes(session):
            found = tuple(each for each in found if each.kind not in _ABOUT_THE_CHANGES)
        for risk in found:
            is_recounted = risk.kind == "unchecked_change" and risk.by == "rules"
            if not is_recounted and (own := _within(risk, steps)):
                lines = self._places(session, own)
                if lines is not None and not self._has_passed_since(session, own):
                    yield Standing(session, own, lines)
        yield from self._unchecked(work, index)

    def _failures_of_others_edits(self, index: Index) -> Iterator[Risk]:
        first = min((writer.step.time or inf for _, writer in self._writers), default=inf)
        for risk in standing_failures(index):
            if (index.run.step(risk.step).time or 0) > first and not is_dismissed(risk, index.run):
                yield replace(risk, turn=index.turn_of(risk.step))

    def _has_changes(self, session: Session) -> bool:
        """False if all that it changed was thrown away or stashed since."""
        changed = {path for step in session.run.steps for path in step.changed_paths}
        is_writer = any(writer.session is session for _, writer in self._writers)
        return is_writer or not changed or bool(self._paths(session, changed))

    def _paths(self, session: Session, recorded: Iterable[str]) -> list[str]:
        """The changed files that these paths of a session name."""
        own = [project_path(path, session.run.session) for path in recorded]
        return [path for path in self._files if any(is_same_file(each, path) for each in own)]

    def _later(self, session: Session, step: int) -> list[CheckRun]:
        others = (each for each in self._checks if each.run_id != session.run.id)
        time, name = _time(session, step), self._scopes[session].name_at(step)
        return [each for each in others if each.time > time and each.elsewhere in (None, name)]

    def _unchecked(self, work: Work, index: Index) -> Iterator[Standing]:
        session, files = work.session, {}
        lines: dict[str, list[int]] = defaultdict(list)
        for file, edits in unchecked_edits(index).items():
            for step, change in edits:
                places = self._lines.get((session, change.number), {})
                if change.added is None and step.number in work.steps:  # as `sed -i` edits
                    paths = self._paths(session, paths_of([(step, change)]))
                    places = {path: [] for path in paths} | places
                for path, own in places.items():
                    if not self._was_checked_since(session, step.number, path, change):
                        lines[path] += own
                        files[file] = edits  # so that it cites what `dismiss` knows
        if files:
            risk = unchecked_risk(files.values(), index)
            risk = replace(risk, turn=index.turn_of(risk.step))
            largest = sorted(lines, key=lambda path: -len(lines[path]))
            yield Standing(session, risk, {path: sorted(lines[path]) for path in largest})

    def _was_checked_since(
        self, session: Session, step: int, path: str, change: FileChange
    ) -> bool:
        checks = [each for each in self._later(session, step) if each.covers(path, change)]
        is_typed = any(kind_of(each.command) is ClaimKind.TYPES for each in checks)
        was_run = self._last_run.get(basename(path), 0) > _time(session, step)
        return was_run or is_enough({each.reach.kind for each in checks}, change, is_typed)

    def _has_passed_since(self, session: Session, risk: Risk) -> bool:
        passed = [each for each in self._later(session, risk.step) if each.has_passed]
        if risk.kind == "failing_check" and session.run.step(risk.step).facts.ci:
            failed = _time(session, risk.step)  # that run of CI says nothing of later code
            return any((writer.step.time or 0) > failed for _, writer in self._writers)
        if risk.kind == "failing_check":
            own = _failures(session, risk)
            quoted = FILE.findall(risk.evidence[0].quote or "")
            paths = [project_path(path, session.run.session) for path in quoted]
            return bool(own) and all(any(c.repeats(each, paths) for c in passed) for each in own)
        claims = (each for each in session.diagnosis.claims if each.step == risk.step)
        kinds = [CHECKS.get(each.kind, ()) for each in claims if each.is_overstated]
        edits = [(path, w.change) for path, w in self._writers if w.session is session]
        covering = (c for c in passed if not edits or any(c.covers(*edit) for edit in edits))
        ran = {each.reach.kind for each in covering if not each.filters}
        return risk.kind == "unbacked_claim" and all(ran.intersection(each) for each in kinds)

    def _places(self, session: Session, risk: Risk) -> dict[str, list[int]] | None:
        """The lines that a risk is about. None if its edits are no longer in the tree."""
        paths = self._paths(session, risk.files)
        cited = (session.run.step(each.step) for each in risk.evidence)
        changes = [change for step in cited for change in step.facts.changes]
        lines: dict[str, list[int]] = defaultdict(list)
        for change in changes:
            for path, own in self._lines.get((session, change.number), {}).items():
                lines[path] += own if path in paths or not paths else []
        if risk.kind not in ("weakened_check", "placeholder") or not changes:
            return {path: sorted(lines[path]) for path in paths}
        if risk.by == "rules" and any(each.silencers > 0 or each.stubs > 0 for each in changes):
            return self._marked(lines, is_stub=risk.kind == "placeholder") or None
        removers = {
            w.change: p for p in paths for w in self._files[p].removers if w.session is session
        }
        gone = [removers[each] for each in changes if each in removers]
        gone += [path for path in paths if self._files[path].is_deleted]
        return {path: sorted(lines[path]) for path in (*gone, *filter(lines.get, paths))} or None

    def _marked(self, lines: dict[str, list[int]], is_stub: bool) -> dict[str, list[int]]:
        marked = {
            path: [n for n in sorted(own) if has_mark(path, self._files[path].added[n][0], is_stub)]
            for path, own in lines.items()
        }
        return {path: own for path, own in marked.items() if own}


def _checks(
    files: Sequence[ChangedFile], scopes: dict[Session, Scope], works: list[Work]
) -> Iterator[CheckRun]:
    """Those on the branch or on no known one, and those where some of its lines were written."""
    folders = {folder for file in files for folder in folders_of(file.path)}
    own = {work.session: work.steps for work in works}
    names = {scopes[w.session].name_at(w.step.number) for file in files for w in file.adders}
    for session, scope in scopes.items():
        for step in session.lists.checking:
            name = scope.name_at(step.number)
            if step.number in own.get(session, ()) or not session.run.session.branches:
                yield from check_runs(session.run, [step], folders)
            elif name and name in names and not scope.has_left(step):
                found = check_runs(session.run, [step], folders)
                yield from (each._replace(elsewhere=name) for each in found)


def _last_runs(works: list[Work]) -> dict[str, float]:
    """By its base name, when a file was last given to a program, as in `python migrate.py`."""
    steps = (work.session.run.step(number) for work in works for number in work.steps)
    runs = (each for each in steps if each.facts.action is Action.RUN and each.succeeded)
    named = (
        (s.time or 0, path)
        for s in runs
        if not s.facts.administers
        for path in FILE.findall(s.line or "")
    )
    return {basename(path): time for time, path in sorted(named)}


def _failures(session: Session, risk: Risk) -> list[CheckRun]:
    steps = [session.run.step(risk.step)] if risk.kind == "failing_check" else []
    return [each for each in check_runs(session.run, steps, ()) if not each.has_passed]


def _repeats(later: Standing, earlier: Standing) -> bool:
    """Whether a check that failed in one session failed again in another."""
    if later.session is earlier.session or later.risk.kind != earlier.risk.kind:
        return False
    new, old = _failures(later.session, later.risk), _failures(earlier.session, earlier.risk)
    return bool(old) and all(any(n.time > o.time and n.repeats(o) for n in new) for o in old)


def _within(risk: Risk, steps: set[int]) -> Risk | None:
    """One risk can cite like calls from all over a session, and some were another branch's."""
    if risk.step in steps:
        return replace(risk, evidence=tuple(each for each in risk.evidence if each.step in steps))
    return None


def _time(session: Session, step: int) -> float:
    return session.run.step(step).time or 0
