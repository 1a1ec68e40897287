"""Tells whether a command runs tests, a compiler or a linter, and over what."""

import re
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from ..model import CheckKind
from ..shell import Command, Word, command_of, wrapped_by
from ..shell.programs import SETTING, Moves, word_set

MAX_WORDS, MAX_WORD = 200, 500

# A colon joins a program and its subcommand.
_PROGRAMS: dict[CheckKind, frozenset[str]] = {
    "test": word_set(
        "pytest py.test unittest nosetests nose2 doctest tox nox jest vitest mocha jasmine ava"
        " rspec phpunit pest ctest prove bats gotestsum cargo:test cargo:t cargo:nextest go:test"
        " bun:test deno:test playwright:test cypress:run dotnet:test mix:test swift:test zig:test"
        " dart:test flutter:test rails:test manage.py:test django-admin:test django:test ng:test"
        " setup.py:test artisan:test hatch:test bazel:test meson:test stack:test cabal:test"
        " invoke-pester"
    ),
    "build": word_set(
        "gcc g++ cc c++ clang clang++ rustc javac kotlinc tsc vue-tsc tsgo msbuild xcodebuild"
        " py_compile compileall webpack cargo:build cargo:b cargo:check go:build dotnet:build"
        " swift:build zig:build mix:compile vite:build next:build ng:build bazel:build deno:check"
    ),
    "lint": word_set(
        "flake8 pylint pyflakes mypy pyright basedpyright eslint oxlint stylelint rubocop"
        " shellcheck staticcheck phpstan clang-tidy svelte-check ruff:check ty:check cargo:clippy"
        " go:vet golangci-lint:run pre-commit:run biome:check biome:lint deno:lint next:lint"
        " invoke-scriptanalyzer flutter:analyze dart:analyze swiftlint mix:credo"
    ),
}
_KINDS = {program: kind for kind, programs in _PROGRAMS.items() for program in programs}
_LINTERS = {each.partition(":")[0] for each in _PROGRAMS["lint"]} - {"pre-commit"}
# Programs that are checks only with a flag.
_FLAGGED: dict[tuple[str, str], CheckKind] = {
    ("node", "--test"): "test",
    ("tsx", "--test"): "test",
    ("node", "--check"): "build",
    ("cmake", "--build"): "build",
    **{(name, "--check"): "lint" for name in ("black", "isort", "prettier", "ruff", "cargo")},
}
_PACKAGE_MANAGERS = word_set("npm pnpm yarn bun composer deno turbo nx mise poe")
_BUILD_TOOLS = word_set("make gmake ninja mvn gradle sbt ant rake just task")
_ALIASES = {"py.test": "pytest", "gradlew": "gradle", "mvnw": "mvn", "gmake": "make"}
# What the name of a script, a target or a goal says of its job.
_JOBS: list[tuple[CheckKind, frozenset[str]]] = [
    ("lint", word_set("lint clippy vet checkstyle mypy ruff eslint rubocop")),
    ("build", word_set("tsc typecheck types type")),
    ("test", word_set("test tests runtests unittest pytest spec specs check verify e2e")),
    ("build", word_set("build compile assemble package all")),
]
_JOB_NAMES = word_set("test tests lint check build")
_NO_CHECK = word_set(
    "--version -version --help -h --collect-only --co --list --listTests --list-tests --fixtures"
    " -list -showBuildSettings -showdestinations --markers --showConfig --init --dry-run"
    " --show-only"
)
_FILTERS = word_set("-k -t -run -g --grep --filter --tests --testNamePattern --test-name-pattern")
_WORKSPACES = word_set("--filter -F --workspace -w --package -p -pl")
_EXCLUSIONS = word_set("--deselect --ignore --skip -skip --exclude --testPathIgnorePatterns")
# Flags whose value is the next word, which then does not narrow the check.
_VALUED = word_set(
    "-n -j -o -C -W -u -I -d -cp -timeout -count -tags --tb --maxfail --timeout --durations"
    " --config --reporter --cov-report --color --format --output-format --with --python --extra"
    " --group --project --directory --prefix --cwd --dir --filter -F --workspace --features"
    " --manifest-path --target --maxWorkers --max-warnings --import --require --configuration"
    " --verbosity --logger --framework"
)
_MODES = word_set("-race -tags -msan --all-features --features --release --strict --ignored")
_RUNS_MORE = re.compile(r"(?:check|verify|validate|ci|all)$")
_SUITE = re.compile(r"(?i:e2e|integration|smoke|acceptance)|UITest|[aA]ndroidTest")
_NX_TARGET = re.compile(r"^(?:run-many|affected) .*?(?:-t|--targets?)[ =]([\w:-]+)")
_FIXING = re.compile(r"[:_-](?:fix|write)$")
_EVERYTHING = word_set(". ./ ./... ... run discover")
EXCLUDING = "excluding"  # in a scope, so that it never counts as a run of everything


class CheckCommand(Struct, frozen=True):
    runner: str
    kind: CheckKind
    scope: tuple[str, ...] = ()  # the paths and filters that narrow it
    filters: tuple[str, ...] = ()
    operands: tuple[str, ...] = ()  # the words of `scope` that are no filters, as they are written
    workspaces: tuple[str, ...] = ()  # the packages of a workspace that it selects by name
    moves: Moves = ()
    modes: tuple[str, ...] = ()  # the options without which it would check less

    @property
    def suites(self) -> list[str]:
        """The slow tests that it names by a script or a target, such as `test:e2e`."""
        names = (word for word in self.scope if "/" not in word and word not in self.filters)
        return [suite.lower() for name in (self.runner, *names) for suite in _SUITE.findall(name)]

    @property
    def runs_more(self) -> bool:
        """A script such as `check` or `ci` can run checks of every kind."""
        return self.kind == "test" and any(map(_RUNS_MORE.search, self.scope[:1]))

    @property
    def is_linter(self) -> bool:
        """Its runner is one linter, and no wrapper that may run any, such as `make`."""
        return self.kind == "lint" and self.runner in _LINTERS

    @property
    def is_direct(self) -> bool:
        """Its runner is the checker itself, so it runs no check of another kind."""
        return self.is_linter or (self.runner in _KINDS and self.runner not in ("tox", "nox"))

    @property
    def identity(self) -> tuple[str, CheckKind, tuple[str, ...]]:
        return self.runner, self.kind, (*self.scope, *self.modes)


def check_run_by(command: Command) -> CheckCommand | None:
    if not (check := _check(command)):
        return None
    words = _texts(command.words)
    options = [*pairwise(words), *(word.partition("=")[::2] for word in words)]
    filters = tuple(word for flag, word in pairwise(words) if flag in _FILTERS)
    operands = tuple(
        word
        for word in words
        if word in _EVERYTHING or word.removeprefix("./").rstrip("/") in check.scope
        if word not in filters and word != command.subcommand
    )
    selected = (name.strip(". ") for flag, name in options if flag in _WORKSPACES)
    workspaces = tuple(filter(None, (name.rpartition("/")[2] for name in selected)))
    modes = tuple(sorted(_MODES.intersection(word.partition("=")[0] for word in words)))
    return replace(
        check,
        modes=modes,
        filters=filters,
        operands=operands,
        workspaces=workspaces,
        moves=command.moves,
    )


def unwrapped(command: Command) -> Command:
    """The check or the call of git or gh that an unknown program is given to run, if any."""
    given = wrapped_by(command)
    if not given or _check(command):
        return command
    for inner in given:
        lead = _texts(command.words[: -len(inner.written)])
        is_first = all(word.startswith("-") for word in lead)
        is_sure = lead[-1:] == ["--"] and _check(inner)
        if is_sure or _is_known_tool(inner, is_announced=is_first or lead[-1] in ("run", "exec")):
            outer = (command.redirects, command.piped, command.captured, command.then, command.cds)
            inner.redirects, inner.piped, inner.captured, inner.then, inner.cds = outer
            return inner
    return command


def _is_known_tool(inner: Command, is_announced: bool) -> bool:
    """One word, such as `jest` or `test_a.py`, can be any operand. `npm test` is a command."""
    if inner.program in ("git", "gh"):
        return bool(inner.subcommand and inner.path and "@" not in inner.path.text)  # `git@host`
    is_listed = inner.program in _KINDS or inner.program in _BUILD_TOOLS
    is_command = inner.launcher or inner.subcommand or (is_announced and is_listed)
    return bool(is_command and _check(inner))


def _check(command: Command) -> CheckCommand | None:
    name = _ALIASES.get(command.program, command.program)
    rest = _texts(command.words)
    if _NO_CHECK.intersection(rest) or (rest == ["-v"] and _KINDS.get(name) == "build"):
        return None
    path = command.path.text[-MAX_WORD:] if command.path else ""
    manager, _, verb = command.launcher.partition(":")
    # After `uv run`, `test` is a script of the project, as it is after `npm run`.
    is_script = verb.startswith("run") and (manager in _PACKAGE_MANAGERS or name in _JOB_NAMES)
    if is_script and (check := _package_script(manager, path, rest)):
        return check
    if check := _known(name, rest, command):
        return check
    if name in _PACKAGE_MANAGERS:
        return _managed(command)
    return _own_script(path, name, rest)


def _known(name: str, rest: list[str], command: Command) -> CheckCommand | None:
    if name == "xcodebuild":
        only = tuple(word.partition(":")[2] for word in rest if word.startswith("-only-testing:"))
        is_test = "test" in rest or "test-without-building" in rest
        return CheckCommand(name, "test", only) if is_test else CheckCommand(name, "build")
    if kind := _KINDS.get(name):
        return CheckCommand(name, kind, _scope(rest))
    if kind := _KINDS.get(f"{name}:{command.subcommand}"):
        after = _texts(command.arguments)
        here = name == "go" and "." in after  # one package, where ./... is all of them
        return CheckCommand(name, kind, ("here",) if here else _scope(after))
    for word in rest:
        if kind := _FLAGGED.get((name, word)):
            return CheckCommand(name, kind, _scope(rest))
    return _target(name, rest) if name in _BUILD_TOOLS else None


def _target(tool: str, arguments: list[str]) -> CheckCommand | None:
    operands = [_FIXING.sub("", operand) for operand in _scope(arguments)]
    jobs = {operand: _job(operand) for operand in operands if not operand.startswith("-")}
    if tool in ("mvn", "gradle") and jobs.keys() & {"install", "package", "build"}:
        return CheckCommand(tool, "build")
    for kind, _ in _JOBS:
        if kind in jobs.values():
            plain = ("test", "check", "clean", "all", kind)
            return CheckCommand(tool, kind, tuple(word for word in operands if word not in plain))
    return CheckCommand(tool, "build") if not operands and tool in ("make", "ninja") else None


def _managed(command: Command) -> CheckCommand | None:
    """`yarn test` or `mise run lint`. Package managers also run a project's installed programs."""
    if command.program == "nx" and (targets := _NX_TARGET.findall(" ".join(_texts(command.words)))):
        return _package_script("nx", targets[0], [])
    with_name = command.subcommand not in ("run", "task")
    words = command.words[-len(command.arguments) - 1 :] if with_name else command.arguments
    inner = command_of(words) if command.subcommand else Command()
    if not inner.program or inner.program in _PACKAGE_MANAGERS:
        return None
    script, *rest = _texts(words)
    return _package_script(command.program, script, rest) or check_run_by(inner)


def _package_script(manager: str, script: str, arguments: list[str]) -> CheckCommand | None:
    script = _FIXING.sub("", script)
    kind = _job("test" if script == "t" else script)
    scope = (*([] if script in (kind, "t") else [script]), *_scope(arguments))
    return CheckCommand(manager, kind, scope) if kind else None


def _own_script(path: str, name: str, arguments: list[str]) -> CheckCommand | None:
    """A script such as run_tests.sh or test_cart.py. The shell's own `test` is none."""
    stem, _, suffix = name.rpartition(".")
    folder = path.rpartition("/")[0].rpartition("/")[2]
    if folder == "lint":  # one of a folder of tasks
        return CheckCommand(name, "lint", (name,))
    if path.lower() in (name, f"/bin/{name}", f"/usr/bin/{name}") and not stem:
        return None
    kind = "test" if suffix == "t" else _job(stem or name)
    # check_db.py and build_index.py are usually no checks of the code.
    is_check = (
        re.search("test|spec|lint", name) or suffix == "t" or (stem or name) in ("check", "build")
    )
    return CheckCommand(name, kind, _scope(arguments)) if kind and is_check else None


def _job(name: str) -> CheckKind | None:
    parts = {part.lower() for part in re.findall(r"[A-Z]?[a-z\d]+", name)}
    if parts & {"watch", "clean", "setup", "generate", "gen", "create", "install", "update"}:
        return None
    return next((kind for kind, words in _JOBS if parts & words), None)


def _texts(words: list[Word]) -> list[str]:
    return [word.text[:MAX_WORD] for word in words[:MAX_WORDS]]


def _scope(arguments: list[str]) -> tuple[str, ...]:
    scope = []
    for before, word in zip(["", *arguments], arguments, strict=False):
        flag, _, value = word.partition("=")
        if flag in _EXCLUSIONS or (before in _FILTERS and word.startswith("not ")):
            scope.append(EXCLUDING)
        elif before in _FILTERS:
            scope.append(word)
        elif value and (flag in _FILTERS or flag == "-Dtest"):
            scope.append(value)
        elif word.startswith("-") or before in _VALUED | _EXCLUSIONS or SETTING.fullmatch(word):
            continue
        elif word not in _EVERYTHING and not word.startswith("no:"):  # pytest -p no:plugin
            scope.append(word.removeprefix("./").rstrip("/"))
    return tuple(scope)
