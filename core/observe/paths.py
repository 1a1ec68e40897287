"""A path's parts, name and role, from its text alone."""

import re
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

from ..model import Role

LONGEST = 400
_SUFFIXES = (
    "py|pyi|pm|ipynb|js|jsx|mjs|cjs|ts|tsx|vue|svelte|go|rs|java|kt|scala|rb|php|cs|fs|swift|c|h|cc"
    "|cpp|hpp|ex|exs|lua|pl|sh|sql|tf|proto|css|scss|html|xml|json|jsonl|ya?ml|toml|ini|cfg|conf"
    "|env|properties|gradle|lock|md|rst|txt|tex|csv|tsv|log|db|sqlite3?|xlsx|pdf|png|svg|tar|gz|zip"
    "|tgz"
)
SUFFIX = re.compile(rf"\.(?:{_SUFFIXES})(?![\w(/-]|\.\w)", re.ASCII)
# A file's name in running text. The look-behind starts it once per word, which keeps it linear.
FILE = re.compile(rf"(?<![\w./~-])[\w./~-]{{0,200}}\w{SUFFIX.pattern}", re.ASCII)
_ROLES = {
    Role.SCRATCH: re.compile(
        r"^/(?:private/)?(?:tmp|dev|var/folders)/[^/]*$|^\$|\.(?:log|bak|orig|tmp|pyc|o|out|pid)$"
        r"|(?:^|/)[._]*(?:node_modules|pycache__|\w*cache|venv|build|dist|target|out|obj|bin|next"
        r"|te?mp\w*$|coverage|htmlcov|[\w.]+\.egg-info|repro\w*\.\w+|debug\w*\.\w+)(?:/|$)"
    ),
    Role.PROSE: re.compile(
        r"\.(?:md|mdx|rst|adoc)$|(?:^|/)(?:readme|changelog|license|notes)[^/]*$"
        r"|(?:^|/)(?:news|changes|history|authors|todo)(?:\.txt)?$"
    ),
    Role.TEST: re.compile(
        r"(?:^|/)(?:_*tests?_*|specs?|t)/|(?:^|/)(?:test_[^/]*|conftest\.py|tests?\.\w+)$"
        r"|[._-](?:test|spec)s?\.\w+$|tests?\.(?:java|kt|cs|php|swift)$"
    ),
}

T = TypeVar("T")


def _cached(read: Callable[[str], T]) -> Callable[[str], T]:
    """Calls `read` with a path's end in forward slashes. Cached, because a run has few paths."""
    remembered = lru_cache(maxsize=2048)(lambda end: read(end.replace("\\", "/")))
    return wraps(read)(lambda path: remembered(path[-LONGEST:]))


@_cached
def parts_of(path: str) -> tuple[str, ...]:
    """An absolute path's first part is empty."""
    first, *rest = path.split("/")
    root = "" if first.endswith(":") else first  # a drive, or a URL's scheme
    return (*([] if root == "." else [root]), *(part for part in rest if part not in ("", ".")))


@_cached
def base_of(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2].lower()


@_cached
def name_of(path: str) -> str:
    """`tax` for `src/Tax.py`: what an import, a test's title or a person calls the file."""
    return base_of(path).lstrip(".").partition(".")[0]


@_cached
def role_of(path: str) -> Role:
    plain = path.lower()
    return next((role for role, shape in _ROLES.items() if shape.search(plain)), Role.CODE)
