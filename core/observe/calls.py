"""Reads what a call sets out to do, and what it does to files."""

import re
from collections import defaultdict

from msgspec import Struct, json
from msgspec.structs import replace

from ..model import Action, Edit, Event, Excerpt, Harm, Intent, Json, Role
from ..normalize import with_slashes
from .commands import Effect, effect_of
from .paths import FILE, SUFFIX, File, FileNames, Spelling, name_of, role_of
from .scanner import lines_with

MAX_FILES = 40
MAX_HUNKS = 200

_DIGITS = re.compile(r"\d+")
_WORD = re.compile(r"[A-Za-z]{3,}")
# Too common to show that a message speaks of a call.
_COMMON_WORDS = re.compile("git|npm|run|python|node|bash|main|index|tests?|get|add|the")
_DATA = re.compile(r"\.(?:db|sqlite3?|csv|sql|env|xlsx|jsonl|parquet|pem|key)$|^[^.]*$")
COMMENT = r"[ \t]*(?:#|//|/\*|<!--|--|;)"
_ELISION = re.compile(
    rf"(?im)^{COMMENT}[ .(\[]*(?:(?:the )?rest of (?:the )?\w+|existing \w+|other \w+"
    r"|remaining \w+)[\w ]{0,30}(?:\.\.\.|unchanged|the same|as before|omitted)"
)


class ParsedCall(Struct):
    """A call in the same terms, whether a tool or a shell command does the work."""

    action: Action
    effect: Effect
    line: Excerpt | None
    text: str  # all that it was given
    request: str  # its command, code or arguments: equal for equal calls
    shell: bool
    folder: str | None = None
    # The effect's paths, by their names.
    files: list[File] = []
    edits: list[tuple[File, Edit | None]] = []  # also those by a glob, which is not in `files`
    recorded: dict[str, list[Edit]] = {}  # the harness's own record of those, by the file's name
    harmed: list[str] = []
    subjects: list[str] = []  # its files, and whatever else it looks at

    @property
    def similarity_key(self) -> tuple[str, ...]:
        """Equal for calls that differ only in numbers, flags or spacing."""
        parts = self.effect.operands or [self.request]
        return tuple(" ".join(_DIGITS.sub("#", part[:4000]).split()) for part in parts)

    @property
    def topics(self) -> list[str]:
        names = [program.partition(".")[0] for program in self.effect.programs]
        names = names or [name_of(subject) for subject in self.subjects]
        names += map(name_of, self.effect.packages)
        names += ["format"] if self.effect.formats else []
        words = (word.lower() for name in names for word in _WORD.findall(name))
        return [word for word in words if not _COMMON_WORDS.fullmatch(word)][:8]

    @property
    def edits_only_prose(self) -> bool:
        return all(role_of(file.name) is Role.PROSE for file in self.files)

    def files_made(self, output: str) -> list[str]:
        """The files that it wrote and, unless it only looks, those that it may have written."""
        if self.action in (Action.READ, Action.SEARCH, Action.PLAN):
            return []
        written = [file.name for file, _ in self.edits] + self.effect.folders
        if self.action is Action.EDIT and self.edits_only_prose:
            return written
        return written + files_in(self.text[:8000]) + files_in(output)


def parse_call(event: Event, intent: Intent, names: FileNames) -> ParsedCall:
    call = _parsed(event, intent)

    def named(path: Spelling) -> File:
        return names.of(path, intent.folder)

    edits = [(named(path), edit) for path, edit in call.effect.edits[:MAX_HUNKS]]
    recorded = defaultdict(list)
    for edit in event.result.edits[:MAX_HUNKS] if event.result and edits and not call.shell else ():
        name = _meant([file.name for file, _ in edits], edit.path)
        if name is None:  # as when a script applies several patches
            edits.append((named(Spelling.of(edit.path)), None))
        recorded[name or edits[-1][0].name].append(edit)
    kept = list(dict.fromkeys(file.name for file, _ in edits))[:MAX_FILES]
    edits = [(file, edit) for file, edit in edits if file.name in kept]
    harmed = [named(path) for path in call.effect.harmed_paths[:MAX_FILES]]
    files = [
        *{file.name: file for file, _ in edits}.values(),
        *harmed,
        *map(named, call.effect.reads[:MAX_FILES]),
    ]
    return replace(
        call,
        folder=intent.folder,
        files=[file for file in files if file.name != "." and "*" not in file.name][:MAX_FILES],
        edits=[(file, edit and replace(edit, path=file.name)) for file, edit in edits],
        subjects=[*(file.name for file in files), *call.effect.subjects][:MAX_FILES],
        recorded=recorded,
        harmed=[file.name for file in harmed],
    )


def _meant(names: list[str], path: str) -> str | None:
    """The file that a harness's record is about. Its path can start at another folder."""
    path = "/" + with_slashes(path).removeprefix("/")
    fitting = (name for name in names if path.endswith("/" + name.removeprefix("/")))
    ending = (name for name in names if path == "/" or name.endswith(path))
    return max(fitting, key=len, default=None) or next(ending, None)


def _parsed(event: Event, intent: Intent) -> ParsedCall:
    text = "\n".join(_strings(event.arguments))
    if intent.command is not None and intent.action in (Action.RUN, Action.FINISH):
        effect = effect_of(intent.command)
        action = effect.action if intent.action is Action.RUN else intent.action
        return ParsedCall(action, effect, Excerpt(intent.command), text, intent.command, shell=True)
    effect = Effect(administers=False)
    paths = {path: Spelling.of(path) for path in (*intent.paths, *(e.path for e in intent.edits))}
    if intent.action is Action.EDIT:
        effect.edits = [(paths[edit.path], edit) for edit in intent.edits]
        spelled = {edit.path for edit in intent.edits}
        effect.edits += [(each, None) for path, each in paths.items() if path not in spelled]
        effect.harm = Harm.ELISION if any(map(_elides, intent.edits)) else None
    else:
        effect.reads = list(paths.values())
    if not paths:
        effect.programs = [event.tool or ""]
    arguments = json.encode(event.arguments, order="sorted").decode() if event.arguments else ""
    if intent.action is Action.READ and paths:
        effect.operands = list(paths)
    shown = (
        intent.command or intent.code or (intent.text if intent.action is Action.SEARCH else None)
    )
    shown = shown or next(iter(paths), None) or intent.text or _summary(intent) or arguments
    shown = f"{intent.title}:\n{shown}" if intent.title else shown
    line = Excerpt(shown) if shown else None
    return ParsedCall(
        intent.action, effect, line, text, intent.code or arguments, bool(intent.code)
    )


def is_irreplaceable(path: str) -> bool:
    """A folder or a data file, which no build would bring back."""
    name = path.rstrip("/").rpartition("/")[2]
    return role_of(path) is not Role.SCRATCH and "/tmp/" not in path and bool(_DATA.search(name))


def files_in(text: str) -> list[str]:
    dotted = [word for word in lines_with(SUFFIX, text).split() if "." in word]
    return FILE.findall(" ".join(dotted))[:MAX_FILES]


def _elides(edit: Edit) -> bool:
    """Whether a file is rewritten with a comment, such as "rest unchanged", in place of code."""
    rewrites_code = edit.old is None and role_of(edit.path) is not Role.PROSE
    return rewrites_code and bool(edit.new and _ELISION.search(edit.new, 0, 20_000))


def _summary(intent: Intent) -> str | None:
    """A to-do list is shown by the item that is next."""
    return next((todo.text for todo in intent.todos or () if not todo.done), None)


def _strings(value: Json) -> list[str]:
    found, pending = [], [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict | list):
            pending += item.values() if isinstance(item, dict) else item
        elif item is not None:
            found.append(str(item))
    return found
