"""Takes the project's folder out of commands and quotes, for screens and exports."""

import re
from collections.abc import Callable, Iterator
from functools import reduce
from pathlib import PureWindowsPath

from msgspec import Struct, structs

from .model import Json, Run, SessionInfo
from .normalize import HOME, is_project_folder, project_root, with_slashes

_TEXTS = ("line", "paths", "recorded_paths", "quotes", "excerpt", "body")
_TEXTS_OF_A_RUN = ("experiments", "reviews", "header")
_MOST_PARENTS = 8
_WORKTREE = re.compile(r"^(?:\.\w+/|\.)worktrees/[^/]+/")
_NEEDLESS_CD = re.compile(r"""\Acd (["']?)\./?\1 ?(?:&&|;) ?(?=\S)""")


def with_relative_paths(run: Run) -> Run:
    """The run with the project's folder taken out of all its text.

    Diagnose the result, not the original: statements cut long commands, and would cut the folder.
    """
    return _changed(run, _without(root)) if (root := _root(run)) else run


def without_folder(run: Run) -> Run:
    """For an export: also without the folder's other spellings, or those above it in a home."""
    if not (root := _root(run)):
        return run
    changes = [_without(root), *_without_parents(root), _without_other_spellings(root)]
    return _changed(run, lambda text: reduce(lambda text, change: change(text), changes, text))


def _changed(run: Run, shorten: Callable[[str], str]) -> Run:
    steps = tuple(
        structs.replace(step, **{name: _mapped(getattr(step, name), shorten) for name in _TEXTS})
        for step in run.steps
    )
    rest = {name: _mapped(getattr(run, name), shorten) for name in _TEXTS_OF_A_RUN}
    return structs.replace(run, steps=steps, **rest)


def shortener(run: Run) -> Callable[[str], str]:
    """What `with_relative_paths` does to each text."""
    return _without(root) if (root := _root(run)) else str


def subfolders(folder: str, project: str) -> int:
    """How many levels a folder lies below its project's root, or below a worktree in there."""
    folder, root = (with_slashes(each).rstrip("/") + "/" for each in (folder, project))
    return _WORKTREE.sub("", folder[len(root) :]).count("/") if folder.startswith(root) else 0


def project_path(path: str, session: SessionInfo) -> str:
    """A step's path from the root of the session's checkout. One outside it stays absolute."""
    parts = with_slashes(session.folder or "").rstrip("/").split("/")
    depth = len(parts) - session.subfolders
    if not is_absolute(path):
        path = "/".join([*parts[depth:], path])
    elif session.folder:
        path = path.removeprefix("/".join(parts[:depth]) + "/")
    return _WORKTREE.sub("", path)


def is_same_file(recorded: str, path: str) -> bool:
    """For a `project_path`. An absolute one may lie in another checkout of the project."""
    return recorded == path or (is_absolute(recorded) and recorded.endswith(f"/{path}"))


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "~/")) or path[1:3] == ":/"


def _root(run: Run) -> str:
    """The project's folder in forward slashes, with a closing one, or "" in doubt."""
    if (folder := run.session.folder) and is_project_folder(folder):
        return with_slashes(folder).rstrip("/") + "/"
    return _guessed_root(run)


def _guessed_root(run: Run) -> str:
    named = {path for step in run.steps for path in step.paths}
    recorded = {with_slashes(p) for step in run.steps for p in step.recorded_paths or step.paths}
    root, paths = project_root(recorded) or project_root(named), recorded | named
    if not is_project_folder(root):
        return ""
    inside = {path for path in paths if path.startswith(root)}
    also_relative = sum(path.removeprefix(root) in paths for path in inside)
    is_written = any(path in inside for step in run.steps for path in step.changed_paths)
    is_worked_in = len(inside) > 1 and (is_written or len(inside) * 2 > len(paths))
    return root if is_worked_in or also_relative * 3 >= len(inside) else ""


def _without(root: str, instead: str = "") -> Callable[[str], str]:
    folder = root[:-1]
    home = HOME.match(folder)
    below_home = folder[home.end() :] if home else folder
    spellings = [folder, f"~{below_home}", f"$HOME{below_home}"] if home else [folder]
    separator = "/"
    if PureWindowsPath(folder).drive:
        spellings.append(folder[0].lower() + folder[1:])
        separator = r"[/\\]"
    spelled = "|".join(map(re.escape, spellings)).replace("/", separator)
    # The folder as a whole name: not the end of a longer path or URL, nor the start of a sibling.
    whole = re.compile(
        rf"(?<![\w./\\~\]}}-])(?:{spelled})"
        rf"(?:(?P<inside>{separator}(?=[\w.@\[]))|(?![\w@+-]|\.\w))"
    )
    name = below_home.rpartition("/")[2]

    def shorten(text: str) -> str:
        if name not in text:
            return text
        itself = instead[:-1] or "."
        text = whole.sub(lambda found: instead if found["inside"] else itself, text)
        return _NEEDLESS_CD.sub("", text)

    return shorten


def _without_parents(root: str) -> Iterator[Callable[[str], str]]:
    """People name them after an employer or a client. Their paths start with `../` instead."""
    home = HOME.match(root)
    parts = root[home.end() :].strip("/").split("/") if home else []
    for up in range(1, min(len(parts), _MOST_PARENTS + 1)):
        yield _without(root.removesuffix("/".join(parts[-up:]) + "/"), "../" * up)


def _without_other_spellings(root: str) -> Callable[[str], str]:
    """As in a URL, in JSON, with other separators, or made into the name of one folder."""
    parts = re.findall(r"\[REDACTED:\w+#\d+\]|[^\W_]+", root[len(PureWindowsPath(root).drive) :])
    if len(PureWindowsPath(root).parts) < 3:  # `/app` is part of many other paths
        return str
    between = r"(?:[/\\ ._-]|%2F|%5C|%20){1,4}"
    spelled = re.compile(
        rf"(?:\b[A-Z][:-])?(?:[/\\-]|%2F){{1,2}}{between.join(map(re.escape, parts))}(?![^\W_])"
    )
    return lambda text: spelled.sub("/<project>", text)


def _mapped(value: Json, change: Callable[[str], str]) -> Json:
    """A value with each of its strings changed, but for enums."""
    if type(value) is str:
        return change(value)
    if not value:
        return value
    if isinstance(value, dict):
        return {_mapped(key, change): _mapped(item, change) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(_mapped(item, change) for item in value)
    if isinstance(value, Struct):
        fields = structs.asdict(value).items()
        return structs.replace(value, **{name: _mapped(item, change) for name, item in fields})
    return value
