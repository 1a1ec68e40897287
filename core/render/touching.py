"""The steps that used a file or a folder, or depended on a change to it, each with how."""

import posixpath
import re
from collections import defaultdict

from ..model import LOOKS, Action, Kind, Run, Step

_WORD = re.compile(r"\w+")


def file_names(run: Run) -> dict[int, str]:
    """Each file's path by its number, or `file 3` where no text is kept."""
    numbered = {file: f"file {file}" for step in run.steps for file in step.facts.files}
    for step in reversed(run.steps):
        numbered.update(zip(step.facts.files, step.paths, strict=False))
    return numbered


class FileIndex:
    """A run's steps by the words in their paths and commands. The page looks up every file."""

    def __init__(self, run: Run) -> None:
        self.names = file_names(run)
        self._steps = [step for turn in run.turns for step in turn.steps]
        self._checks = {at for at, step in enumerate(self._steps) if step.facts.check}
        self._by_word: dict[str, set[int]] = defaultdict(set)
        for at, step in enumerate(self._steps):
            texts = (*(self.names[file] for file in step.facts.files), *_texts(step))
            for word in _WORD.findall(" ".join(texts)):
                self._by_word[word].add(at)
        self._closing_reply: dict[int, int] = {}  # of each step's turn
        for turn in run.turns:
            last = [step for step in turn.steps if step.kind in (Kind.CALL, Kind.REPLY)][-1:]
            if last and last[0].kind is Kind.REPLY:
                self._closing_reply.update((step.number, last[0].number) for step in turn.steps)

    def touching(self, path: str) -> dict[int, str]:
        """The relation of each such step, by its number."""
        uses = self._uses(posixpath.normpath(path.replace("\\", "/")).strip("/"))
        relations = {self._steps[at].number: use for at, use in uses.items()}
        changes = {at for at, use in uses.items() if use == "changed"}
        rechecked: set[int] | None = None  # the checks run since the last change, if there was one
        for at in sorted(changes | self._checks) if changes else ():
            step = self._steps[at]
            if at in changes:
                rechecked = set()
                if reply := self._closing_reply.get(step.number):
                    relations[reply] = "reported"
            check = step.facts.check
            if check and rechecked is not None and check.number not in rechecked:
                rechecked.add(check.number)
                relations.setdefault(step.number, "depended")
        return relations

    def _uses(self, wanted: str) -> dict[int, str]:
        """By position. Only a step that has every word of the path can have used it."""
        holders = sorted(
            (self._by_word.get(word, set()) for word in _WORD.findall(wanted)), key=len
        )
        candidates = set.intersection(*holders) if holders else range(len(self._steps))
        named = re.compile(rf"(?<![\w.-]){re.escape(wanted)}(?![\w-]|\.\w)")
        uses = {}
        for at in candidates:
            step = self._steps[at]
            files = {file for file in step.facts.files if _is_within(self.names[file], wanted)}
            if use := _use(step, files, named):
                uses[at] = use
        return uses


def _texts(step: Step) -> tuple[str, ...]:
    return (step.line or "", *step.quotes.values())


def _is_within(name: str, wanted: str) -> bool:
    return f"/{wanted}/" in "/" + name.replace("\\", "/") + "/"


def _use(step: Step, files: set[int], named: re.Pattern[str]) -> str | None:
    facts = step.facts
    if files.intersection(step.changed):
        return "changed"
    if files:
        if facts.action is Action.EDIT or files.intersection(facts.changed):
            return "tried" if step.failed else "changed"
        if facts.check or facts.action is Action.CHECK:
            return "checked"
        return "read" if facts.action in LOOKS else "used"
    if any(named.search(text) for text in _texts(step)):
        return "checked" if facts.check else "named"
    return None
