"""A position in a replay, and the moves that change it."""

from collections.abc import Callable, Sequence

from ..filters import find
from ..timeline import Entry


class Cursor:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self.index = 0
        self.sought = ""

    @property
    def entry(self) -> Entry:
        return self.entries[self.index]

    def move(self, command: str) -> str | None:
        """Follow a command. Where it leads nowhere, stay and say why."""
        way = -1 if command in ("b", "F", "C") or command.startswith("?") else 1
        if command in ("", "n", "b"):
            return self._seek("step", way, lambda entry: True)
        if command in ("f", "F"):
            return self._seek("failure", way, lambda entry: entry.step.failed)
        if command in ("c", "C"):
            return self._seek("cited step", way, lambda entry: entry.cited)
        if command.startswith(("/", "?")):
            self.sought = command[1:] or self.sought
            return self._seek("match", way, lambda entry: bool(find(entry.step, self.sought)))
        return self._jump(command) if command.isdecimal() else "That is not a command."

    def _seek(self, what: str, way: int, wanted: Callable[[Entry], bool]) -> str | None:
        for index in range(self.index + way, len(self.entries) if way > 0 else -1, way):
            if wanted(self.entries[index]):
                self.index = index
                return None
        return f"No {'later' if way > 0 else 'earlier'} {what}."

    def _jump(self, number: str) -> str | None:
        numbers = [str(entry.step.number) for entry in self.entries]
        if number not in numbers:
            return f"The steps go from {numbers[0]} to {numbers[-1]}."
        self.index = numbers.index(number)
        return None
