"""Text without what is particular to one run or one try, so that two can be compared."""

import glob
import re
from collections import Counter
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from hashlib import blake2s, sha256
from pathlib import PureWindowsPath

LINE_HASH_SIZE = 8  # bytes
MARKER = re.compile(r"\[REDACTED:[a-z_]+#\d+\]")

_TRAILING_COMMA = re.compile(r",(?=[)\]}])")
_COMMON_LINE = re.compile(
    r"(?i).{0,5}|(?:[\W01]|if|else|elif|then|done|end|try|catch|except|finally|return|break|pass"
    r"|continue|default|error|err|nil|null|none|undefined|true|false|self|this|div|span|e\b)*+"
)
_VARYING = re.compile(
    r"(?<=\[REDACTED:)[a-z_]+#\d+(?=\])"  # markers are numbered within one run
    r"|\b[\da-f]{8}(?:-[\da-f]{4,12}){4}\b|\b(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,}\b"  # ids
    r"|\b\d{4}-\d\d-\d\d[T _]\d\d[:-]?\d\d(?:[:-]?[\d.]{2,12})?Z?|\b1\d{9}(?:\d{3})?\b"  # times
    r"|\btmp(?:\.|(?=[a-z_]*\d))\w{6,}|\b(?:req|call|toolu|msg)_(?=[A-Za-z_]*\d)\w{8,}"
)
# What also varies between two tries of one failure, but would tell two commands or paths apart.
_NUMBERS = re.compile(
    r"(?:/tmp|/var/folders)/[^\s:'\"]*|\btmp\w{6,}|\b(?:0x)?(?=[a-f]*\d)[\da-f]{4,}\b"
    r"|\d+(?:[.:,-]\d+)*"
)
_FOLDERS = re.compile(r"(?<![^\s'\"`(=])(?:[A-Za-z]:|~)?[/\\](?:[^\s/\\'\"`]+[/\\])+")
_ABSOLUTE = re.compile(r"(?:[A-Za-z]:|~)?[/\\]")
_DRIVE = re.compile(r"(?://\?/)?([A-Za-z]):(?=/|$)")
HOME = re.compile(r"(?:[A-Z]:)?/(?:home|Users)/[^/]+|/root(?![^/])")
# A home folder, a folder of settings in it, or the system's settings.
_NO_PROJECT = re.compile(rf"(?:~|{HOME.pattern})(?:/\.[^/]+)?|/etc(?:/.*)?")


def without_variation(text: str) -> str:
    """Text with its markers, ids, times and temporary names all alike, on one line."""
    return " ".join(_VARYING.sub("*", text).split())


def signature_of(message: str) -> str:
    """A failure's message in lower case, with `#` for all that varies between two tries."""
    return " ".join(_NUMBERS.sub("#", _VARYING.sub("#", message).lower()).split())


def is_branch(wanted: str, stored: str) -> bool:
    """A hidden part of a stored name, such as the account in `ACCOUNT/vat`, can be any text."""
    shown = MARKER.split(stored)
    return any(shown) and fnmatchcase(wanted, "?*".join(map(glob.escape, shown)))


def private_key(*parts: str) -> str:
    """A digest by which the store tells sessions or projects apart without holding their names."""
    return sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()[:32]


def without_paths(text: str) -> str:
    """Text with each absolute path cut down to its last name."""
    return _FOLDERS.sub("", text)


def with_slashes(path: str) -> str:
    """In forward slashes, and with a drive's letter as a capital."""
    path = path.replace("\\", "/")
    return f"{drive[1].upper()}:{path[drive.end() :]}" if (drive := _DRIVE.match(path)) else path


def plain_path(path: str) -> str:
    return with_slashes(without_variation(path)).removeprefix("./")


def is_project_folder(folder: str) -> bool:
    """Whether paths may be relative to it: `/etc/hosts` must not pass for a project's file."""
    path = PureWindowsPath(folder)  # it reads either separator
    return bool(_ABSOLUTE.match(folder) and path.name) and not _NO_PROJECT.fullmatch(
        path.as_posix()
    )


def project_root(paths: Collection[str]) -> str:
    """The folder in which a run worked, with its closing separator; "" if unknown.

    It is the prefix that turns absolute paths into relative ones that the run also uses, or else
    the deepest folder that holds most of the absolute paths.
    """
    absolute = {path for path in paths if _ABSOLUTE.match(path)}
    votes = Counter(folder for path in absolute for folder, _ in _splits(path) if len(folder) > 1)
    common = (folder for folder, count in votes.items() if count * 2 > len(absolute))
    return _prefix(absolute, {*paths} - absolute) or max(common, key=len, default="")


def workspaces(ours: Collection[str], theirs: Collection[str]) -> tuple[str, str]:
    """The folder in which each of two runs worked, judged from their paths; "" if unknown.

    A trace seldom names it. It is the prefix whose removal makes the most paths meet.
    """
    both = {*ours, *theirs}
    relative = {path for path in both if not _ABSOLUTE.match(path)}
    one = project_root(both)
    a, b = _prefix(ours, relative), _prefix(theirs, relative)
    guesses = [
        (one, one),
        (a or _prefix(ours, _inside(theirs, b)), b or _prefix(theirs, _inside(ours, a))),
        (_prefix(ours, _endings(theirs)), _prefix(theirs, _endings(ours))),
    ]

    def meetings(folders: tuple[str, str]) -> int:
        left, right = _inside(ours, folders[0]), _inside(theirs, folders[1])
        return sum(left[path] + right[path] for path in left.keys() & right.keys())

    return max(guesses, key=meetings)


def _inside(paths: Collection[str], folder: str) -> Counter[str]:
    return Counter(path.removeprefix(folder) for path in paths)


def _splits(path: str) -> Iterator[tuple[str, str]]:
    """Each way to cut an absolute path into a folder and the rest, the shortest folder first."""
    if _ABSOLUTE.match(path):
        yield from ((path[: cut.end()], path[cut.end() :]) for cut in re.finditer(r"[/\\]", path))


def _endings(paths: Collection[str]) -> set[str]:
    return {rest for path in paths for _, rest in _splits(path) if rest}


def _prefix(paths: Collection[str], endings: Collection[str]) -> str:
    folders = (next((f for f, rest in _splits(path) if rest in endings), "") for path in paths)
    votes = Counter(sorted(filter(None, folders), key=lambda folder: (len(folder), folder)))
    return max(votes, key=votes.__getitem__, default="")


def lines_of(text: str) -> list[str]:
    """The lines that are not blank, without any spacing."""
    return [*filter(None, text.replace(" ", "").replace("\t", "").split("\n"))]


def is_common_line(line: str) -> bool:
    """Whether one of the `lines_of` a text is too short or too usual to show who wrote it."""
    return bool(_COMMON_LINE.fullmatch(line))


def line_hash(line: str) -> bytes:
    """For one of the `lines_of` a cleaned text. Kinds of quotes and trailing commas are ignored."""
    plain = line.replace("'", '"').replace("`", '"').rstrip(",;")
    plain = _TRAILING_COMMA.sub("", plain) if "," in plain else plain
    return blake2s(plain.encode(), digest_size=LINE_HASH_SIZE).digest()
