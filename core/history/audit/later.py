"""What the checks of one session settle for another.

Facts number things within a run, so across runs a check is read again from its stored command.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from ...diagnose.coverage import has_started
from ...model import CheckKind, FileChange, Language, Role, Run, Step
from ...observe.checks import EXCLUDING, CheckCommand
from ...observe.commands import effect_of
from ...observe.paths import FileNames
from ...observe.reach import NamedReach, folders_of, reaches_of
from ...relative_paths import project_path


class CheckRun(NamedTuple):
    run_id: str
    time: float
    reach: NamedReach  # with paths from the project's root
    command: CheckCommand
    has_passed: bool
    elsewhere: str | None = None  # the branch that it ran on, if that is not the audited one

    @property
    def filters(self) -> set[str]:
        """What narrows it besides paths, such as a test's name."""
        return {*self.command.filters, *{EXCLUDING}.intersection(self.command.scope)}

    def covers(self, path: str, change: FileChange) -> bool:
        reach = self.reach
        if change.language is Language.SQL:
            return reach.kind == "test"
        if reach.languages and change.language and change.language not in reach.languages:
            return False
        return _holds(reach.paths if change.role is Role.TEST else reach.packages, path)

    def repeats(self, other: "CheckRun", failed_in: Iterable[str] = ()) -> bool:
        """Whether it ran at least what the other did, or the tests that failed there."""
        own, others = self.reach, other.reach
        languages = not (own.languages and others.languages) or {*own.languages} >= {
            *others.languages
        }
        is_kind = own.kind == others.kind
        if others.kind == "build" and Language.JAVASCRIPT not in others.languages:
            is_kind |= own.kind == "test"  # JavaScript's tests run without its compiler
        if self.command.is_linter and other.command.is_linter:
            is_kind &= self.command.runner == other.command.runner
        is_wider = all(_holds(own.paths, path) for path in others.paths or ["."])
        is_wider |= others.kind == "test" and any(_holds(own.paths, path) for path in failed_in)
        return is_kind and languages and is_wider and self.filters <= other.filters


def check_runs(run: Run, steps: Iterable[Step], folders: Collection[str]) -> Iterator[CheckRun]:
    """`folders` are those in which a package that is chosen by its name can lie."""
    for step in filter(has_started, steps):
        for reach, command in _reaches(run, step, folders):
            paths, packages = (
                tuple(project_path(each, run.session) for each in places or _start(run))
                for places in (reach.paths, reach.packages)
            )
            reached = reach._replace(paths=paths, packages=packages)
            yield CheckRun(run.id, step.time or 0, reached, command, _passed(step, reach.kind))


def _reaches(
    run: Run, step: Step, folders: Collection[str]
) -> Iterator[tuple[NamedReach, CheckCommand]]:
    call = run.call_of(step)
    commands, names = effect_of(call.line or "").checks, FileNames(run.session.folder)
    reported = {each.kind: each.languages for each in step.facts.reaches}
    for command, reach in zip(
        commands, reaches_of(commands, {}, names, call.folder, folders), strict=True
    ):
        languages = reach.languages or reported.get(reach.kind, ())
        yield reach._replace(languages=languages), command
    for each in step.facts.reaches:  # a hook's, or one in a command that was cut
        if not (each.paths or each.packages or any(each.kind == c.kind for c in commands)):
            yield NamedReach(each.kind, each.languages), CheckCommand("", each.kind)


def _start(run: Run) -> tuple[str, ...]:
    """A session that starts in a subfolder checks that one."""
    return ("",) if run.session.subfolders else ()


def _passed(step: Step, kind: CheckKind) -> bool:
    checks = step.facts.checks
    own = [each.ok for each in checks if each.kind == kind]
    return all(own) if own else bool(checks) and not step.failed


def _holds(places: tuple[str, ...], path: str) -> bool:
    return not places or not {path, *folders_of(path)}.isdisjoint(p.rstrip("/") for p in places)
