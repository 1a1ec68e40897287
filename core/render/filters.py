"""Ways to pick the steps worth looking at: by kind, by text, or by the file that they touched."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ..diagnose.coverage import covering_kinds
from ..errors import RundebugError
from ..model import LOOKS, Action, Diagnosis, FileChange, Json, Kind, Run, Step

KINDS = (*Kind, *Action, "failed", "cited", "incident", "risk", "subagent")

# Whoever asks for errors wants the calls that failed too, and not only the harness's errors.
_MEANT = {"error": "failed", "failure": "failed", "tool": "call", "tool_call": "call"}

_WORD = re.compile(r"\w+")


def cited(diagnosis: Diagnosis) -> set[int]:
    """The steps that speak for or against a hypothesis."""
    return {
        c.step
        for hypothesis in diagnosis.hypotheses
        for c in (*hypothesis.evidence, *hypothesis.against)
    }


def kinds_named(words: Iterable[str]) -> list[str]:
    """The `KINDS` that a person means, who may use commas and plurals."""
    kinds = []
    for word in (word.strip().lower() for text in words for word in text.split(",")):
        forms = (word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word))
        kind = next((form for form in forms if form in KINDS or form in _MEANT), None)
        if kind is None:
            raise RundebugError(f"The argument only must be one of: {', '.join(KINDS)}.")
        kinds.append(_MEANT.get(kind, kind))
    return kinds


def kinds_of(step: Step, is_cited: bool, in_incident: bool = False) -> set[str]:
    """Those of `KINDS` that a step is."""
    facts = step.facts
    marks = {
        "edit": facts.changed,
        "check": facts.check,
        "failed": step.failed,
        "cited": is_cited,
        "incident": in_incident,
        "subagent": step.agent,
    }
    return {step.kind, *filter(None, [facts.action]), *(kind for kind in marks if marks[kind])}


def find(step: Step, text: str) -> str | None:
    """The first match of `text` in a step, ignoring case, with the text around it on its line."""
    wanted = re.compile(re.escape(text), re.IGNORECASE)
    for kept in _texts(step):
        if found := wanted.search(kept):
            before = kept[max(0, found.start() - 25) : found.start()].rpartition("\n")[2]
            return before + found[0] + kept[found.end() : found.end() + 200].partition("\n")[0]
    return None


def highlights(steps: Sequence[Step], diagnosis: Diagnosis, limit: int) -> set[int]:
    """At most `limit` steps: all of a short run, or the most relevant of a long one."""
    numbers = [step.number for step in steps]
    if len(numbers) <= limit:
        return set(numbers)
    latest = steps[::-1]
    ranked = [
        *(c.step for hypothesis in diagnosis.hypotheses for c in hypothesis.evidence[:3]),
        *(c.step for risk in diagnosis.risks for c in risk.evidence[:2]),
        *(incident.step for incident in diagnosis.incidents),
        *(incident.reaction.step for incident in diagnosis.incidents if incident.reaction),
        *numbers[-3:],
        *[step.number for step in steps if step.kind is Kind.PROMPT][:1],
        *(finding.evidence[0].step for finding in diagnosis.findings if not finding.recovered),
        *sorted(cited(diagnosis)),
        *(c.step for incident in diagnosis.incidents for c in incident.evidence),
        *(step.number for step in latest if step.failed or step.facts.check or step.facts.changed),
        *reversed(numbers),
    ]
    held = set(numbers)  # given one turn's steps, the diagnosis also cites others
    return set([number for number in dict.fromkeys(ranked) if number in held][:limit])


def _texts(step: Step) -> Iterator[str]:
    yield from filter(None, (step.line, step.tool, step.speaker, step.excerpt, *step.paths))
    yield from step.quotes.values()
    if body := step.body:
        yield from filter(None, (body.text, body.thinking, body.result))
        yield from _strings(body.arguments)


def _strings(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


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
            texts = (*(self.names[file] for file in step.facts.files), *_naming_texts(step))
            for word in _WORD.findall(" ".join(texts)):
                self._by_word[word].add(at)
        self._closing_reply: dict[int, int] = {}  # of each step's turn
        for turn in run.turns:
            last = [step for step in turn.steps if step.kind in (Kind.CALL, Kind.REPLY)][-1:]
            if last and last[0].kind is Kind.REPLY:
                self._closing_reply.update((step.number, last[0].number) for step in turn.steps)

    def touching(self, path: str) -> dict[int, str]:
        """The relation of each such step, by its number."""
        wanted = posixpath.normpath(path.replace("\\", "/")).strip("/")
        uses = self._uses(wanted)
        relations = {self._steps[at].number: use for at, use in uses.items()}
        changes = {at for at, use in uses.items() if use == "changed"}
        rechecked: set[int] = set()  # the checks run since the last change
        changed: set[FileChange] = set()  # one change of each file
        for at in sorted(changes | self._checks) if changes else ():
            step = self._steps[at]
            if at in changes:
                rechecked = set()
                changed |= {
                    FileChange(each.file, 0, each.role, language=each.language, places=each.places)
                    for each in step.facts.changes
                    if _is_within(self.names[each.file], wanted)
                }
                if reply := self._closing_reply.get(step.number):
                    relations[reply] = "reported"
            check = step.facts.check
            is_new = check and check.number not in rechecked
            if check and is_new and any(covering_kinds(step, each) for each in changed):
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


def _naming_texts(step: Step) -> tuple[str, ...]:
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
    if any(named.search(text) for text in _naming_texts(step)):
        return "checked" if facts.check else "named"
    return None
