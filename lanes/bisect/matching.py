"""Make an edit in a text as the harnesses do. Where its place would be a guess, refuse."""

from ...core.model import Edit

# Harnesses take typographic punctuation in a file for the plain kind in an edit.
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014\u00a0", "''\"\"---- ")


class MismatchError(Exception):
    """The file is not as the edit expects."""


def edited(text: str | None, edit: Edit, after: int = 0) -> tuple[str | None, int]:
    """The new text (None for no file), and where in it the edit ends.

    `after` is where the same call's previous edit ended, since a patch's hunks come in order.
    """
    if edit.old is None and edit.new is not None:
        return edit.new, 0
    if text is None:
        raise MismatchError
    if edit.old is None or edit.new is None:
        return None, 0
    old, new = edit.old, edit.new
    if "\r\n" in text and "\r" not in old + new:  # models write \n, and so does the store
        old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
    if not old:
        return text + ("\n" if text and not text.endswith("\n") else "") + new, after
    if edit.everywhere and old in text:
        return text.replace(old, new), after
    start, end = _exactly(text, old, after) if old in text else _by_lines(text, old, after)
    return text[:start] + new + text[end:], start + len(new)


def _exactly(text: str, old: str, after: int) -> tuple[int, int]:
    """Text that occurs more than once can still be a patch's hunk, which begins a line."""
    start = text.index(old) if text.count(old) == 1 else _only(f"\n{text}", f"\n{old}", after)
    return start, start + len(old)


def _by_lines(text: str, old: str, after: int) -> tuple[int, int]:
    """Whole lines that differ only in punctuation, or in the white space at their ends."""
    lines, wanted = text.split("\n"), old.removesuffix("\n").split("\n")
    plain = _plain(lines)
    skipped = len(_plain(lines[: text.count("\n", 0, after)])) - 1
    first = plain.count("\n", 0, _only(plain, _plain(wanted), skipped))
    start = sum(len(line) + 1 for line in lines[:first])
    found = "\n".join(lines[first : first + len(wanted)])
    return start, start + (len(found) + 1 if old.endswith("\n") else len(found.rstrip("\r")))


def _plain(lines: list[str]) -> str:
    return "\n" + "".join(f"{line.translate(_PLAIN).rstrip()}\n" for line in lines)


def _only(text: str, part: str, after: int) -> int:
    """Where `part` is: its one place in the text, or else its one place from `after` on."""
    last = text.rfind(part)
    if last < 0 or last not in (text.find(part), text.find(part, after)):
        raise MismatchError
    return last
