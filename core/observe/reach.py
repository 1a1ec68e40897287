"""Which files a check can have covered, as far as its command and its runner tell."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from ..model import CheckKind, Language
from ..shell.programs import word_set
from .checks import CheckCommand
from .operands import has_suffix
from .paths import FileNames, Spelling

MAX_DEPTH = 12

# The suffixes of each language's files, and the programs and reports that check only those.
_LANGUAGES = {
    Language.PYTHON: (
        "py pyi",
        "pytest unittest nosetests nose2 doctest tox nox manage.py django-admin django setup.py"
        " hatch py_compile compileall flake8 pylint pyflakes mypy pyright basedpyright ruff ty"
        " black isort",
    ),
    Language.JAVASCRIPT: (
        "js jsx mjs cjs ts tsx mts cts vue svelte astro css scss",
        "npm pnpm yarn bun deno turbo nx node tsx jest vitest mocha jasmine ava playwright cypress"
        " ng tsc vue-tsc tsgo webpack vite next eslint oxlint stylelint svelte-check biome"
        " prettier",
    ),
    Language.GO: ("go", "go gotestsum staticcheck golangci-lint"),
    Language.RUST: ("rs", "cargo rustc nextest"),
    Language.JVM: ("java kt scala groovy", "mvn maven gradle sbt ant junit javac kotlinc"),
    Language.DOTNET: ("cs fs vb", "dotnet msbuild"),
    Language.NATIVE: (
        "c h cc cpp cxx hpp m mm swift zig",
        "gcc g++ cc c++ clang clang++ clang-tidy cmake ctest gtest swift xcodebuild zig",
    ),
    Language.RUBY: ("rb", "rspec minitest rails rubocop"),
    Language.PHP: ("php", "phpunit pest phpstan artisan composer"),
    Language.ELIXIR: ("ex exs", "mix"),
    Language.DART: ("dart", "dart flutter"),
    Language.PERL: ("pl pm", "prove"),
    Language.SHELL: ("sh bash zsh ps1 psm1", "bats shellcheck pester invoke-pester"),
    Language.SQL: ("sql", ""),
    Language.INFRASTRUCTURE: ("tf bicep dockerfile", ""),
}
_OF_SUFFIX, _OF_RUNNER = (
    {word: language for language, words in _LANGUAGES.items() for word in words[side].split()}
    for side in (0, 1)
)
_TESTS = re.compile(r"_*(?:tests?|testing|specs?|e2e)_*|.+\.?Tests")
_TOP_PACKAGE = re.compile(r"^((?:(?:packages|libs|services|apps|plugins)/)?+\w[^/:]*+)/.*")
_SOURCES = word_set("src lib app")


class NamedReach(NamedTuple):
    """A `Reach` before its paths are numbered."""

    kind: CheckKind
    languages: tuple[Language, ...]
    paths: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()


def language_of(path: str) -> Language | None:
    name = posixpath.basename(path).lower()
    return _OF_SUFFIX.get(name if name == "dockerfile" else posixpath.splitext(name)[1][1:])


def folders_of(path: str) -> list[str]:
    """The folders that hold a file, outermost first."""
    return [path[: slash.start()] for slash in re.finditer(r"(?<=.)/", path)][-MAX_DEPTH:]


def reaches_of(
    checks: list[CheckCommand],
    reported: dict[CheckKind, str],
    names: FileNames,
    folder: str | None,
    known: Collection[str],
) -> Iterator[NamedReach]:
    """One for each check that a call names or whose report it prints.

    `reported` has the runner of each report, and `known` the folders that a package can be in.
    """
    for check in checks:
        languages = _languages([check.runner, reported.get(check.kind, "")])
        yield NamedReach(check.kind, languages, *_places(check, languages, names, folder, known))
    for kind, runner in reported.items():
        if not any(check.kind == kind for check in checks):
            yield NamedReach(kind, _languages([runner]))


def _languages(runners: Iterable[str]) -> tuple[Language, ...]:
    return tuple(dict.fromkeys(filter(None, map(_OF_RUNNER.get, runners))))


def _places(
    check: CheckCommand,
    languages: tuple[Language, ...],
    names: FileNames,
    folder: str | None,
    known: Collection[str],
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What the check was given, and the packages around that."""

    def named(path: str) -> str:
        return names.of(Spelling.of(path)._replace(moves=check.moves), folder).name

    def narrowing(places: list[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(places)) if all(map(names.is_narrower, places)) else ()

    def is_folder(word: str) -> bool:
        """Other runners take a bare word for the name of a test or a script."""
        return Language.PYTHON in languages and named(word) in known

    is_go = Language.GO in languages
    follows_imports = is_go and check.kind == "build"
    given = [] if follows_imports else [named(path) for path in _paths(check.operands, is_folder)]
    if not given:
        selectable = known if check.workspaces else ()
        chosen = [each for each in selectable if posixpath.basename(each) in check.workspaces]
        places = narrowing(chosen or [named(".")])
        in_tests = not chosen and _TESTS.fullmatch(posixpath.basename(named(".")))
        return places, narrowing([_package_of(named("."))]) if in_tests else places
    if is_go:  # a package is one folder
        given = [posixpath.dirname(path) or "." if has_suffix(path) else path for path in given]
    is_exact = is_go or check.kind == "lint"
    packages = given if is_exact else [*map(_package_of, given)]
    if Language.PYTHON in languages and not is_exact:  # its subpackages import one another
        packages = [_TOP_PACKAGE.sub(r"\1", each) for each in packages]
    return narrowing(given), narrowing(packages)


def _paths(operands: Iterable[str], is_folder: Callable[[str], bool]) -> Iterator[str]:
    """Those that are paths, without a test's name, a line number or a glob."""
    for operand in operands:
        path = re.split(r"::|:\d|[^/]*[*{\[]|\.\.\.", operand)[0] or "."
        is_import_path = re.match(r"[\w-]+\.[a-z]+/", path)
        is_bare_folder = path in _SOURCES or _TESTS.fullmatch(path) or is_folder(path)
        if (
            "/" in path or path == "." or has_suffix(path) or is_bare_folder
        ) and not is_import_path:
            yield path


def _package_of(path: str) -> str:
    """Tests and compilers follow imports: to all of `src`, or to all beside a folder of tests."""
    parts = (posixpath.dirname(path) if has_suffix(path) else path).split("/")
    for at, part in enumerate(parts):
        if _TESTS.fullmatch(part):
            return "/".join(parts[:at]) or "."
        if part in _SOURCES:
            return "/".join(parts[: at + 1])
    return "/".join(parts) or "."
