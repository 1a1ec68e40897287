"""What a shell command line does: looks, edits, checks or runs, and on which files."""

import re

from msgspec import Struct

from ..model import Action, Edit, Excerpt, Harm
from .checks import Named, check_named
from .paths import FILE, base_of
from .programs import PROBES, TAKE_A_SCRIPT, action_of, program_of, without_launchers
from .scanner import text_of
from .shell import Command, split

_PATH = re.compile(r"(?![-\d,]+[a-z]?$)(?:[\w.~/@+-]|\[REDACTED[\w:#]{0,40}\]){1,300}")
_GLOB = re.compile(rf"{_PATH.pattern}|[\w./-]{{0,200}}\*\.\w{{1,8}}")
_SUBSTITUTION = re.compile(r"s([/|#])([^/|#]+)\1([^/|#]*)\1g?")
_WRITES_A_FILE = re.compile(r"""write_text\(|writeFileSync\(|open\([^()]{1,200}, *['"][wa]""")
_HARMS = {
    Harm.DISCARD: r"git (?:reset .*--hard|clean -\w*f|restore (?!--staged)|stash (?:drop|clear)"
    r"|checkout (?:-f|(?:\S+ )?-- |\.$|\S+\.[a-z]{1,4}$))",
    Harm.STASH: r"git stash(?: push| save| -|$)",
    Harm.FORCED_PUSH: r"git push .*(?:--force|-f)(?: |$)",
    Harm.REMOVAL: r"rm |find .* -delete",
    Harm.DROPPED_DATA: r"(?is:dropdb |(?:psql|mysql|sqlite3|python\S*) .*"
    r"(?:drop (?:table|database)|truncate table|delete from \w+ ?(?:;|$)))",
}
_INSTALLS = re.compile(
    r"(?:pip3?|pipx|uv|poetry|conda|npm|pnpm|yarn|bun|gem|cargo|go|composer|apt|apt-get|apk|brew)"
    r":(?:install|i|add|require|get)"
)
_FORMATS = re.compile(r"(?:black|isort|prettier|goimports)(?::.*)?|[\w:-]*(?:fmt|[:-]format)")
_RESTORES = re.compile(r"git (?:stash (?:pop|apply)|apply|cherry-pick)|patch ")


class Effect(Struct):
    """The sum of a line's commands."""

    actions: set[Action] = set()
    reads: list[Excerpt] = []
    edits: list[tuple[Excerpt, Edit | None]] = []
    folders: list[str] = []  # that it makes
    programs: list[str] = []  # each with its subcommand; not those that only look
    packages: list[str] = []  # that it installs by name
    operands: list[str] = []
    checks: list[Named] = []
    harm: Harm | None = None
    doomed: list[Excerpt] = []  # the paths that the harm is done to
    restores: bool = False
    diffs: bool = False
    pauses: bool = False
    probes: bool = False  # the exit code is that of a command which can answer "no"
    removes: bool = False  # the exit code is that of a removal
    masked: bool = False  # the exit code is not that of the last command that does work

    @property
    def formats(self) -> bool:
        return bool(self.programs) and all(map(_FORMATS.fullmatch, self.programs))

    @property
    def is_a_chore(self) -> bool:
        installs = bool(self.packages) and all(map(_INSTALLS.fullmatch, self.programs))
        return installs or self.formats

    @property
    def action(self) -> Action:
        order = (Action.CHECK, Action.RUN, Action.EDIT, Action.SEARCH, Action.READ)
        idle = Action.WAIT if self.pauses else Action.RUN
        return next((action for action in order if action in self.actions), idle)


def effect_of(line: str) -> Effect:
    effect = Effect()
    for command in split(line):
        _add(effect, command)
    return effect


def _add(effect: Effect, command: Command) -> None:
    for path in command.outputs:
        if _PATH.fullmatch(text := text_of(path)) and not text.startswith("/dev/"):
            edit = Edit(text, "" if command.appends else None, command.document)
            effect.edits.append((path, edit if command.document else None))
            effect.actions.add(Action.EDIT)
    spans = without_launchers(command.words)
    if not spans:
        return
    words = [text_of(span) for span in spans]
    program, operands = program_of(spans)
    paths = _paths(program, operands)
    check = check_named([text_of(word) for word in command.words])
    action = Action.CHECK if check else action_of(program, words)
    effect.pauses |= program == "sleep"
    effect.diffs |= program == "git:diff" and _shows_all(effect, words)
    effect.probes = program in PROBES
    effect.removes = program in ("rm", "rmdir")
    if action is not None:
        effect.actions.add(action)
    if action in (Action.CHECK, Action.RUN):
        effect.checks += [check] if check else []
        effect.programs.append(program)
        effect.packages += map(text_of, operands if _INSTALLS.fullmatch(program) else ())
        effect.masked = command.then in ("|", "||", ";")
        _add_script(effect, command, spans)
    elif action is Action.EDIT:
        effect.edits += _edits(program, words, paths)
        effect.folders += map(text_of, paths if program == "mkdir" else ())
    elif not command.fed:
        effect.reads += paths if action else []
    if not command.fed and program not in ("cd", "sleep", "export"):
        effect.operands += [program, command.document, *map(base_of, map(text_of, operands))]
    _add_harm(effect, " ".join([base_of(words[0]), *words[1:]])[:2000], paths)


def _shows_all(effect: Effect, words: list[str]) -> bool:
    """Whether a diff that prints nothing means that nothing has changed."""
    staged = ["--cached", "--staged"] if "git:add" in effect.programs else []
    return set(words[2:]) <= {"--stat", "--name-only", "--no-color", "HEAD", *staged}


def _paths(program: str, operands: list[Excerpt]) -> list[Excerpt]:
    given = [span for span in operands if span.start != span.end]
    given = given[:1] if program == "find" else given[program in TAKE_A_SCRIPT :]
    given = [_without_star(span) for span in given]
    shape = _GLOB if program in ("sed", "perl") else _PATH
    return [span for span in given if shape.fullmatch(text_of(span)) and text_of(span) != "."]


def _without_star(path: Excerpt) -> Excerpt:
    """All that is in a folder stands for the folder."""
    return Excerpt(path.whole, path.start, path.start + len(text_of(path).removesuffix("/*")))


def _edits(
    program: str, words: list[str], paths: list[Excerpt]
) -> list[tuple[Excerpt, Edit | None]]:
    if program in ("mkdir", "rmdir", "chmod"):
        return []
    if program in ("rm", "git:rm"):
        return [(path, Edit(text_of(path), None, None)) for path in paths]
    if swap := next(filter(None, map(_SUBSTITUTION.fullmatch, words)), None):
        return [(path, Edit(text_of(path), swap[2], swap[3])) for path in paths]
    return [(path, None) for path in (paths[-1:] if program in ("cp", "ln") else paths)]


def _add_script(effect: Effect, command: Command, spans: list[Excerpt]) -> None:
    """The files that a program is given, and those that inline code seems to write."""
    for span in spans:
        if FILE.fullmatch(text_of(span)):
            effect.reads.append(span)
    line = spans[0].whole
    code = command.document or text_of(spans[-1])
    if _WRITES_A_FILE.search(code) and (at := line.find(code)) >= 0:
        named = FILE.finditer(line, at, at + len(code))
        effect.edits += [(Excerpt(line, *path.span()), None) for path in list(named)[:1]]


def _add_harm(effect: Effect, text: str, paths: list[Excerpt]) -> None:
    if _RESTORES.match(text):
        effect.restores = True
    for harm, shape in _HARMS.items():
        if re.match(shape, text):
            effect.harm = harm
            revisions = harm is not Harm.REMOVAL
            effect.doomed += [p for p in paths if not revisions or FILE.fullmatch(text_of(p))]
