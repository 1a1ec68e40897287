"""Sets of RE2 patterns that only choose which patterns to try."""

import re

_COUNT = re.compile(r"(?<!\\)(?<!\\x)\{(\d+)(?:,(\d*))?\}")
_MOST_COUNTED = 12


def loosened(pattern: str) -> str:
    """A pattern that matches wherever this one does. Long counts multiply a set's states."""

    def loosen(count: re.Match[str]) -> str:
        least, most = int(count[1]), int(count[2] or count[1])
        return count[0] if most < _MOST_COUNTED else f"{{{min(least, _MOST_COUNTED)},}}"

    return _COUNT.sub(loosen, pattern)
