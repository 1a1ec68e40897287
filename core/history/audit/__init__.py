"""`audit`: the risks that stand in a branch's changes, across the sessions that made them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ...diagnose.claims import CHECKS
from ...diagnose.index import Index
from ...diagnose.risks import risks, severity
from ...diagnose.risks.unchecked import unchecked_edits, unchecked_risk
from ...model import Claim, Gap, JsonObject, Risk, Run, plain
from ...observe.edits import has_mark
from ...observe.reach import folders_of
from ...relative_paths import is_same_file, project_path
from ...usage.prices import Amount, added
from ..blame import Session, Writer
from .later import CheckRun, check_runs
from .scope import Branch, Scope


class ChangedFile(NamedTuple):
    """How a file differs from the base."""

    path: str
    added: dict[int, tuple[str, Writer | None]]  # each line that is not blank, by its number
    adders: frozenset[Writer]  # without the edits from before the base whose lines only moved
    removers: frozenset[Writer]  # the edits that took out lines which the base has
    is_deleted: bool = False


class FileTotals(Struct, frozen=True):
    path: str
    added_lines: int
    attributed_lines: int
    unchecked_lines: int


class Standing(NamedTuple):
    """A risk that nothing has settled, with the lines that it is about."""

    session: Session
    risk: Risk
    lines: dict[str, list[int]]  # by path, as the working tree numbers them


class Audit(Struct, frozen=True):
    branch: str | None
    base: str
    files: list[FileTotals]
    run_ids: list[str]
    cost: Amount
    risks: list[Standing]  # worst first
    claims: list[tuple[str, Claim]]  # each with its run's id
    gaps: list[Gap]

    @property
    def added_lines(self) -> int:
        return sum(each.added_lines for each in self.files)

    @property
    def attributed_lines(self) -> int:
        return sum(each.attributed_lines for each in self.files)

    def shown(self, redact: Callable[[str], str]) -> "Audit":
        """With the text that comes from the working tree and from git redacted."""
        return replace(
            self,
            branch=self.branch and redact(self.branch),
            base=redact(self.base),
            files=[replace(each, path=redact(each.path)) for each in self.files],
            risks=[
                each._replace(lines={redact(path): own for path, own in each.lines.items()})
                for each in self.risks
            ],
            gaps=[replace(gap, statement=redact(gap.statement)) for gap in self.gaps],
        )

    def as_json(self) -> JsonObject:
        return {
            "branch": self.branch,
            "base": self.base,
            "run_ids": self.run_ids,
            "added_lines": self.added_lines,
            "attributed_lines": self.attributed_lines,
            "cost": plain(self.cost),
            "risks": [
                risk.as_json() | {"run_id": session.run.id, "lines": lines}
                for session, risk, lines in self.risks
            ],
            "claims": [plain(claim) | {"run_id": run_id} for run_id, claim in self.claims],
            "files": list(map(plain, self.files)),
            "gaps": list(map(plain, self.gaps)),
        }


class _Work(NamedTuple):
    """A session's part in the branch."""

    session: Session
    steps: set[int]
    run: Run  # up to where it left the branch


def audit(
    branch: Branch, files: Sequence[ChangedFile], recent: Iterable[Session], gaps: list[Gap]
) -> Audit:
    """`recent` are the project's sessions since the branch began, a session's own run first."""
    writers = (writer for file in files for writer in (*file.adders, *file.removers))
    sessions = list(dict.fromkeys([*recent, *sorted({w.session for w in writers}, key=_run_id)]))
    works = list(_works(branch, files, sessions)) if files else []
    # A session that names no branch can settle a risk, though it raises none.
    checking = [
        (each.run, each.lists.checking) for each in sessions if not each.run.session.branches
    ]
    checking += (
        (session.run, [step for step in session.lists.checking if step.number in steps])
        for session, steps, _ in works
    )
    folders = {folder for file in files for folder in folders_of(file.path)}
    checks = [check for run, steps in checking for check in check_runs(run, steps, folders)]
    judge = _Judge({file.path: file for file in files}, checks)
    standing = [each for work in works for each in judge.standing(work)]
    standing.sort(key=lambda each: (severity(each.risk), -_time(each.session, each.risk.step)))
    return Audit(
        branch.name,
        branch.base,
        [_totals(file, standing) for file in files],
        [work.session.run.id for work in works],
        added(map(_cost, works)) if works else Amount(),
        standing,
        [(work.session.run.id, claim) for work in works for claim in _claims(work)],
        gaps,
    )


def _run_id(session: Session) -> str:
    return session.run.id


def _works(
    branch: Branch, files: Sequence[ChangedFile], sessions: list[Session]
) -> Iterator[_Work]:
    """A step that several runs of a family hold counts for the first."""
    counted: set[tuple[str, str]] = set()
    for session in sessions:
        run, scope = session.run, Scope(branch, session.run)
        adding = {w.step.number for file in files for w in file.adders if w.session is session}
        removing = {w.step.number for file in files for w in file.removers if w.session is session}
        family = run.session.family or run.id
        keys = {(family, run.step_keys[n - 1]): n for n in scope.steps(adding, removing)}
        if steps := {number for key, number in keys.items() if key not in counted} | adding:
            yield _Work(session, steps, scope.until_left(steps))
        counted |= keys.keys()


class _Judge:
    """Tells which risks of a session the working tree or another session has settled."""

    def __init__(self, files: dict[str, ChangedFile], checks: list[CheckRun]) -> None:
        self._files, self._checks = files, checks
        # The lines that each change still has, by its session and number, and then by path.
        self._lines: dict[tuple[Session, int], dict[str, list[int]]] = defaultdict(dict)
        for path, file in files.items():
            for number, (_, writer) in file.added.items():
                if writer:
                    own = self._lines[writer.session, writer.change.number]
                    own.setdefault(path, []).append(number)

    def standing(self, work: _Work) -> Iterator[Standing]:
        session, steps = work.session, work.steps
        # What the rules found and the person never answered is news here too.
        answered = [each for each in session.diagnosis.incidents if each.reaction]
        index = Index(work.run)
        for risk in risks(index, answered):
            is_recounted = risk.kind == "unchecked_change" and risk.by == "rules"
            if not is_recounted and (own := _within(risk, steps)):
                lines = self._places(session, own)
                if lines is not None and not self._has_passed_since(session, own):
                    yield Standing(session, own, lines)
        yield from self._unchecked(session, index)

    def _later(self, session: Session, step: int) -> list[CheckRun]:
        others = (each for each in self._checks if each.run_id != session.run.id)
        return [each for each in others if each.time > _time(session, step)]

    def _unchecked(self, session: Session, index: Index) -> Iterator[Standing]:
        lines: dict[str, list[int]] = defaultdict(list)
        files = defaultdict(list)
        for file, edits in unchecked_edits(index).items():
            for step, change in edits:
                for path, own in self._lines.get((session, change.number), {}).items():
                    if not any(c.covers(path, change) for c in self._later(session, step.number)):
                        lines[path] += own
                        files[file].append((step, change))
        if files:
            risk = unchecked_risk(files.values(), index)
            risk = replace(risk, turn=index.turn_of(risk.step))
            largest = sorted(lines, key=lambda path: -len(lines[path]))
            yield Standing(session, risk, {path: sorted(lines[path]) for path in largest})

    def _has_passed_since(self, session: Session, risk: Risk) -> bool:
        passed = [each for each in self._later(session, risk.step) if each.has_passed]
        if risk.kind == "failing_check":
            failed = check_runs(session.run, [session.run.step(risk.step)], ())
            own = [each for each in failed if not each.has_passed]
            return bool(own) and all(any(later.repeats(each) for later in passed) for each in own)
        claims = (each for each in session.diagnosis.claims if each.step == risk.step)
        kinds = [CHECKS.get(each.kind, ()) for each in claims if each.is_overstated]
        ran = {each.reach.kind for each in passed if not each.filters}
        return risk.kind == "unbacked_claim" and all(ran.intersection(each) for each in kinds)

    def _places(self, session: Session, risk: Risk) -> dict[str, list[int]] | None:
        """The lines that a risk is about. None if its edits are no longer in the tree."""
        recorded = [project_path(path, session.run.session) for path in risk.files]
        paths = [path for path in self._files if any(is_same_file(r, path) for r in recorded)]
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


def _within(risk: Risk, steps: set[int]) -> Risk | None:
    """One risk can cite like calls from all over a session, and some were another branch's."""
    if risk.step in steps:
        return replace(risk, evidence=tuple(each for each in risk.evidence if each.step in steps))
    return None


def _time(session: Session, step: int) -> float:
    return session.run.step(step).time or 0


def _totals(file: ChangedFile, standing: list[Standing]) -> FileTotals:
    unchecked = (each.lines for each in standing if each.risk.kind == "unchecked_change")
    return FileTotals(
        file.path,
        len(file.added),
        sum(writer is not None for _, writer in file.added.values()),
        len({number for lines in unchecked for number in lines.get(file.path, ())}),
    )


def _claims(work: _Work) -> list[Claim]:
    return [each for each in work.session.diagnosis.claims if each.step in work.steps]


def _cost(work: _Work) -> Amount:
    run, steps = work.session.run, work.steps
    if len(steps) == len(run.steps):
        return added([work.session.diagnosis.totals])
    own = [each for each in run.header.charges if each.step in steps and not each.total]
    return added([Amount(each.cost_usd, each.estimated) for each in own] or [Amount()])
