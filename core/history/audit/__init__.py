"""`audit`: the risks that stand in a branch's changes, across the sessions that made them."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ...model import Claim, Gap, JsonObject, plain
from ...usage.prices import Amount, added
from ..blame import Session
from .scope import Branch, Scope
from .standing import ChangedFile, Standing, Work, standing_risks


class FileTotals(Struct, frozen=True):
    path: str
    added_lines: int
    attributed_lines: int
    unchecked_lines: int


class Audit(Struct, frozen=True):
    branch: str | None
    base: str
    files: list[FileTotals]
    run_ids: list[str]
    cost: Amount
    risks: list[Standing]  # worst first
    claims: list[tuple[str, Claim]]  # each with its run's id
    gaps: list[Gap]
    has_writers: bool  # a stored session wrote some of the changes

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


def audit(
    branch: Branch, files: Sequence[ChangedFile], recent: Iterable[Session], gaps: list[Gap]
) -> Audit:
    """`recent` are the project's sessions since the branch began, a session's own run first."""
    writers = (writer for file in files for writer in (*file.adders, *file.removers))
    sessions = list(dict.fromkeys([*recent, *sorted({w.session for w in writers}, key=_run_id)]))
    scopes = {session: Scope(branch, session.run) for session in sessions if files}
    works = list(_works(files, scopes))
    standing = standing_risks(files, scopes, works)
    return Audit(
        branch.name,
        branch.base,
        [_totals(file, standing) for file in files],
        [work.session.run.id for work in works],
        added(map(_cost, works)) if works else Amount(),
        standing,
        [(work.session.run.id, claim) for work in works for claim in _claims(work)],
        gaps,
        any(file.adders or file.removers for file in files),
    )


def _run_id(session: Session) -> str:
    return session.run.id


def _works(files: Sequence[ChangedFile], scopes: dict[Session, Scope]) -> Iterator[Work]:
    """A step that several runs of a family hold counts for the first."""
    counted: set[tuple[str, str]] = set()
    for session, scope in scopes.items():
        run = session.run
        adding = {w.step.number for file in files for w in file.adders if w.session is session}
        removing = {w.step.number for file in files for w in file.removers if w.session is session}
        family = run.session.family or run.id
        keys = {(family, run.step_keys[n - 1]): n for n in scope.steps(adding, removing)}
        if steps := {number for key, number in keys.items() if key not in counted} | adding:
            yield Work(session, steps, scope.until_left(steps))
        counted |= keys.keys()


def _totals(file: ChangedFile, standing: list[Standing]) -> FileTotals:
    unchecked = (each.lines for each in standing if each.risk.kind == "unchecked_change")
    return FileTotals(
        file.path,
        len(file.added),
        sum(writer is not None for _, writer in file.added.values()),
        len({number for lines in unchecked for number in lines.get(file.path, ())}),
    )


def _claims(work: Work) -> list[Claim]:
    return [each for each in work.session.diagnosis.claims if each.step in work.steps]


def _cost(work: Work) -> Amount:
    run, steps = work.session.run, work.steps
    if len(steps) == len(run.steps):
        return added([work.session.diagnosis.totals])
    own = [each for each in run.header.charges if each.step in steps and not each.total]
    return added([Amount(each.cost_usd, each.estimated) for each in own] or [Amount()])
