"""What a shell command line does: looks, edits, checks or runs, and on which files."""

import re
from functools import lru_cache

from msgspec import Struct

from ..model import Action, Edit, Excerpt, Harm, Hazard, Role
from ..shell import Command, Word, commands_of, wrapped_by
from ..shell.programs import IDLE, READERS, SEARCHERS, WRITERS, Moves, word_set
from .checks import CheckCommand, check_run_by, unwrapped
from .hazards import hazard_of, worst
from .operands import INSTALLER, INSTALLS, files_of, has_suffix, is_path, subjects_of
from .paths import FILE, Spelling, base_of, role_of
from .scanner import text_of

_SEARCHERS = SEARCHERS | {"git:grep", "git:ls-files"}
_WRITERS = WRITERS | {"git:rm", "git:mv"}
# These answer "no" by their exit code.
_PROBES = word_set(
    "grep egrep rg ag ack which type command test [ [[ pgrep pkill lsof diff cmp git:diff git:grep"
    " git:check-ignore git:config git:merge-base git:show-ref git:cat-file"
)
_DATABASE_CLIENTS = word_set("sqlite3 psql mysql mariadb duckdb")
_STATEMENT = re.compile(r"(?i)(?:^|;)\s{0,40}(insert|update|delete|create|alter|drop|truncate)\s")
_QUERY = re.compile(r"(?i)select\s|show\s|describe\s|\.(?:tables|schema)|\\[dl]")
_SUBSTITUTION = re.compile(r"s([/|#])([^/|#]+)\1([^/|#]*)\1g?")
_INSERTION = re.compile(r"(?:\d+|/[^/]+/) ?[ia](?: |\\\n?)([^\\\n]+)")
_WRITES_A_FILE = re.compile(r"""write_text\(|writeFileSync\(|open\([^()]{1,200}, *['"][wa]""")
_BLOCK = re.compile(r"(?s)(\"{3}|'{3}|`)(.*?)(?:\1|\Z)")
_HARMS = {
    Harm.DISCARD: r"git (?:reset .*--hard(?: |$)|restore (?!--staged)"
    r"|stash (?:drop|clear)|checkout (?:-f|(?:-q )?(?:\S+ )?(?:-- |\.$|\S+\.[a-z]{1,4}$)))",
    Harm.CLEAN: r"git clean -\w*f",
    Harm.STASH: r"git stash(?: push| save| -|$)",
    Harm.FORCED_PUSH: r"git push .*(?:--force|-f)(?: |$)",
    Harm.REMOVAL: r"rm |find .* -delete",
    Harm.DROPPED_DATA: r"(?is:dropdb |(?:psql|mysql|sqlite3|python\S*) .*"
    r"(?:drop (?:table|database)|truncate table|delete from \w+ ?(?:;|$)))",
}
_HARM = re.compile("|".join(f"(?P<{harm}>{shape})" for harm, shape in _HARMS.items()))
_INSTALLS = re.compile(f"{INSTALLER}:(?:{INSTALLS})")
_FORMATS = re.compile(
    r"(?:black|isort|prettier|goimports)(?::.*)?|(?:[\w:-]*(?:fmt|[:-]format)|format)(?::\w+)?"
)
# What runs none of the project's code.
_ADMINISTERS = re.compile(
    r"(?:git|gh|glab|jj|gt|bd|changeset|p?kill|killall|tar|unzip|code|brew|go:mod|pbcopy|json\.tool"
    r"|swiftformat|xcodegen|prisma:generate"
    r"|(?:uv|poetry|pod|bundle|pre-commit|dotnet|flutter|dart):(?:install|sync|lock|restore|pub)"
    r"|\w+:version|(?:write|out|format|new|copy|move|test)-(?:host|output|file|table|item|path))"
    rf"(?::.*)?|{_INSTALLS.pattern}|{_FORMATS.pattern}"
)
_CI = re.compile(r"gh (?:pr checks|run (?:view|watch|list))|glab ci ")
_MERGES = re.compile(r"gh pr merge\b(?!.* --(?:disable-)?auto)")
_LINE_FILTERS = word_set("grep egrep rg findstr select-string")
_INVERTS = re.compile(r"-[a-zA-Z]?v[a-zA-Z]?|--invert-match|(?i:/v|-notmatch)")
_OF_FAILURES = re.compile(r"(?i)err|fail|pass|warn|issue|problem|found|\bTS|tests")
_NO_HOOKS = re.compile(
    r"--no-verify|(?:\$env:)?(?:HUSKY|LEFTHOOK)=0|SKIP=.+|core\.hooksPath=(?:/dev/null|NUL)?"
)
_RESTORES = re.compile(r"git (?:stash (?:pop|apply)|apply|cherry-pick)|patch ")
_SWITCHES = re.compile(r"git (?:(?:checkout|switch) (?:-q )?[\w/~^-]+$|worktree (?:add|remove) )")
_REVERTS = re.compile(r"git (?:revert |reset .*[~^]|push .*(?:--delete|-d| :\w))|gh pr close ")

_READERS = READERS | word_set(
    "git:diff git:log git:show git:status git:blame git:rev-parse git:branch git:remote"
)
_COMMON_TOOLS = READERS | {"git", "gh"}
_READ_ONLY_FLAGS = word_set("--help --version --status --dry-run --list")
_LISTINGS = word_set("select list ls ps show info describe view logs version freeze audit outdated")
_OTHER_LOOKS = re.compile(
    r"git (?:ls-\w+|cat-file|show-\w+|rev-list|merge-base|for-each-ref|reflog|shortlog"
    r"|check-\w+|name-rev|count-objects|diff-tree|range-diff"
    r"|config(?: -\S+)*(?: \S+)?$|tag(?:$| -[ln]| --(?:sort|points-at|contains)))"
    r"|gh (?:search|\w+ (?:diff|checks|status)|api(?!.* (?:-[fFX]|--(?:method|field|input))))"
    r"|[\w-]+ (?:status|help|inspect|search|whoami|tasks|why|tree)(?: |$)"
    r"|go (?:doc|env)|kubectl get"
    r"|(?:get|select|where|measure)-[a-z]+(?: |$)"  # PowerShell
)
# Forms that change something, of commands that otherwise only look.
_CHANGES = re.compile(
    r"git branch (?:-[dDmMfu]|--delete|--set-upstream|\w)|git remote (?:add|remove|set-url|prune)"
    r"|(?:npm|pnpm|yarn|bun|poetry|uv|hatch|changeset|lerna) version (?:\w|--bump|--new-version)"
    r"|.* --version[ =]v?\d"
)


class Effect(Struct):
    """What all the commands of a line do together."""

    actions: set[Action] = set()
    reads: list[Spelling] = []
    subjects: list[str] = []  # what it looks at besides files: a revision, a package, an issue
    edits: list[tuple[Spelling, Edit | None]] = []
    script_text: str = ""  # the long strings of a script that writes a file, which it may put there
    folders: list[str] = []  # that it makes
    programs: list[str] = []  # each with its subcommand; not those that only look
    executes: bool = False  # it looks, or supplies a value, by a program that is no common tool
    commands: list[tuple[str, ...]] = []  # each program with its operands
    wrapped: list[tuple[str, ...]] = []  # those that an unknown program may have been given
    wrappers: list[str] = []  # the unknown programs that were given a check or git to run
    packages: list[str] = []  # that it installs by name
    operands: list[str] = []
    checks: list[CheckCommand] = []
    harm: Harm | None = None
    hazard: Hazard | None = None
    quotes: dict[str, Excerpt] = {}  # the command that is the "hazard", and the "bypass"
    harmed_paths: list[Spelling] = []  # the paths that the harm is done to
    harm_in: Moves = ()  # where version control does it
    status_in: Moves | None = None  # where it runs `git status`
    restores: bool = False
    goes_on: bool = False  # the commands after its last check run even if that fails
    restores_after_check: bool = False
    switches: bool = False
    reverts: bool = False
    bypasses: bool = False  # it tells version control not to run its hooks
    diffs: bool = False
    pauses: bool = False
    probes: bool = False  # the exit code is that of a command which can answer "no"
    removes: bool = False  # the exit code is that of a removal
    masked: bool = False  # the exit code is not that of the last command that does work
    pipes_check: bool = False  # nor, whatever follows, that of its last check
    filters: bool = False  # only the lines of the output that match a pattern are shown
    hides_failures: bool = False  # and that pattern can miss a check's failures
    administers: bool = True
    looks_at_ci: bool = False
    merges: bool = False  # a pull request, without waiting for its checks
    hooks_off: bool = False  # by a variable that it sets for the later commands

    @property
    def formats(self) -> bool:
        return bool(self.programs) and all(map(_FORMATS.fullmatch, self.programs))

    @property
    def is_setup(self) -> bool:
        installs = bool(self.packages) and all(map(_INSTALLS.fullmatch, self.programs))
        return installs or self.formats

    @property
    def action(self) -> Action:
        order = (Action.CHECK, Action.RUN, Action.EDIT, Action.SEARCH, Action.READ)
        idle = Action.WAIT if self.pauses else Action.RUN
        return next((action for action in order if action in self.actions), idle)


def effect_of(line: str) -> Effect:
    """Equal lines can share one result, so it must not be changed."""
    return _effect(line) if len(line) > 1000 else _cached_effect(line)


def _effect(line: str) -> Effect:
    effect = Effect()
    document = ""
    for command in commands_of(line):
        piped = document if command.piped and command.program == "tee" else ""
        document = command.document.text if command.document else ""
        _add(effect, command, document or piped)
        document = document if command.program == "cat" else ""
    return effect


def effect_of_command(command: Command) -> Effect:
    effect = Effect()
    _add(effect, command, command.document.text if command.document else "")
    return effect


_cached_effect = lru_cache(maxsize=512)(_effect)


def _add(effect: Effect, command: Command, document: str) -> None:
    """`document` is the here-document that it reads."""
    outer, command = command, unwrapped(command)
    effect.wrappers += [] if outer is command else [outer.program]
    edited = {path.word.text for path, _ in effect.edits}
    _add_redirects(effect, command, document)
    if command.program in ("", "export") or command.program.startswith("$env:"):
        effect.hooks_off |= _skips_hooks(command)
    if not command.program:
        return
    words = [word.text for word in command.arguments]
    operands = [word.text for word in command.operands]
    program = _sql_name(command.program, operands) or command.name
    check = check_run_by(command)
    text = " ".join([command.name.replace(":", " ", 1), *words])[:2000]
    given = [word.text for word in command.words]
    action = Action.CHECK if check else _action_of(program, given, text)
    paths = files_of(command, globs=action is Action.EDIT and program in ("sed", "perl"))
    paths = _add_harm(effect, text, paths)
    _add_hazard(effect, command, outer, text)
    if check:
        effect.goes_on, effect.restores_after_check = command.then != "&&", False
        effect.pipes_check = command.then in ("|", "|&")
    again = action is Action.EDIT and any(path.word.text in edited for path in paths)
    puts_back = not command.piped and (again or _puts_back(program, text, paths))
    effect.restores_after_check |= effect.goes_on and puts_back
    supplies = command.captured and action is Action.RUN  # a value: `cat $(go env GOMOD)`
    effect.executes |= (supplies or action is Action.READ) and command.program not in _COMMON_TOOLS
    if supplies:
        return
    effect.pauses |= program == "sleep"
    effect.diffs |= program == "git:diff" and _shows_all(effect, words)
    if program == "git:status":
        effect.status_in = () if "--porcelain" in text else command.moves
    effect.probes = program in _PROBES and not check  # `npm run test` is not the shell's `test`
    effect.filters |= command.piped and program in _SEARCHERS
    effect.hides_failures |= bool(effect.checks) and _hides_failures(command, given)
    effect.looks_at_ci |= bool(_CI.match(text))
    effect.merges |= bool(_MERGES.match(text))
    effect.removes = program in ("rm", "rmdir")
    if action is not None:
        effect.actions.add(action)
    if action in (Action.CHECK, Action.RUN):
        effect.checks += [check] if check else []
        effect.programs.append(program)
        effect.administers &= not check and _administers(command)
        effect.packages += operands if _INSTALLS.fullmatch(program) else ()
        effect.masked = command.captured or command.then in ("|", "|&", "||", ";")
        effect.reads += paths
        _add_inline_code(effect, command)
    elif action is Action.EDIT:
        effect.edits += _edits(program, words, paths, document)
        effect.folders += [path.word.text for path in paths if program == "mkdir"]
    elif action and not command.piped:
        effect.reads += paths
        effect.subjects += [] if paths else subjects_of(command)
    if action and not command.piped:
        effect.commands.append(_with_operands(command))
        effect.wrapped += [] if check else map(_with_operands, wrapped_by(command))
    if not command.piped and program not in ("cd", "sleep", "export"):
        effect.operands += [program, document, *map(base_of, operands)]


def _administers(command: Command) -> bool:
    """Inline code at the end of a pipe only reads what it is given."""
    task = command.operands[0].text if command.subcommand == "run" and command.operands else ""
    is_filter = command.piped and command.program in ("python", "node")
    return is_filter or bool(_ADMINISTERS.fullmatch(command.name) or _FORMATS.fullmatch(task))


def _hides_failures(command: Command, words: list[str]) -> bool:
    """It drops lines that match, or keeps only those of some file or name."""
    keeps_failures = any(map(_OF_FAILURES.search, words)) and not any(
        map(_INVERTS.fullmatch, words)
    )
    return command.piped and command.program in _LINE_FILTERS and not keeps_failures


def _add_hazard(effect: Effect, command: Command, outer: Command, text: str) -> None:
    """`outer` is the command with its wrapper."""
    hazard = hazard_of(command, text)
    is_saved = hazard is Hazard.RESET and "git:branch" in effect.programs
    if hazard and not is_saved and worst(effect.hazard, hazard) is hazard:
        effect.hazard, effect.quotes["hazard"] = hazard, _span(outer)
    if command.program == "git" and (hazard or _HARM.match(text)):
        effect.harm_in = command.moves
    has_hooks = command.name in ("git:commit", "git:push", "git:merge")
    if has_hooks and (effect.hooks_off or _skips_hooks(outer)):
        effect.bypasses, effect.quotes["bypass"] = True, _span(outer)


def _span(command: Command) -> Excerpt:
    """Up to the end of its last word as written, with any closing quotation mark."""
    first, last = command.written[0].span, command.written[-1].span
    end = last.end or 0
    return Excerpt(first.whole, first.start, end + last.whole.startswith(("'", '"'), end))


def _skips_hooks(command: Command) -> bool:
    words = [word.text for word in command.written]
    is_short = command.subcommand == "commit" and not {"-n", "-nm", "-anm"}.isdisjoint(words)
    return is_short or any(map(_NO_HOOKS.fullmatch, words))


def _add_redirects(effect: Effect, command: Command, document: str) -> None:
    copies = document and (
        command.program == "tee" or (command.program == "cat" and not command.operands)
    )
    for operator, target in command.redirects:
        writes = operator.lstrip("1&") in (">", ">>", ">|") and not target.text.startswith("/dev/")
        if writes and is_path(target):
            edit = Edit(target.text, "" if operator.endswith(">>") else None, document)
            effect.edits.append((Spelling(target, command.cds), edit if copies else None))
            effect.actions.add(Action.EDIT)


def _with_operands(command: Command) -> tuple[str, ...]:
    return (command.name, *(word.text for word in command.operands))


def _puts_back(program: str, text: str, paths: list[Spelling]) -> bool:
    """It takes a file's content from version control or from a copy."""
    copies = program in ("cp", "mv") and paths and role_of(paths[-1].word.text) is Role.CODE
    return bool(
        copies or any(re.match(each, text) for each in (_RESTORES, _SWITCHES, _HARMS[Harm.DISCARD]))
    )


def _sql_name(program: str, operands: list[str]) -> str | None:
    """A database client is named with its statement's verb, a changing one before a query."""
    if program not in _DATABASE_CLIENTS:
        return None
    if statement := next(filter(None, map(_STATEMENT.search, operands)), None):
        return f"{program}:{statement[1].lower()}"
    return f"{program}:select" if any(map(_QUERY.match, operands)) else None


def _action_of(program: str, words: list[str], text: str) -> Action | None:
    in_place = program in ("sed", "perl") and any(w.startswith(("-i", "-pi")) for w in words)
    if in_place or program in _WRITERS:
        return Action.EDIT
    if program in _SEARCHERS:
        return Action.SEARCH
    if only_looks(program, words, text):
        return Action.READ
    return None if program in IDLE else Action.RUN


def _shows_all(effect: Effect, words: list[str]) -> bool:
    """Whether a diff that prints nothing means that nothing has changed."""
    staged = ["--cached", "--staged"] if "git:add" in effect.programs else []
    return set(words) <= {"--stat", "--name-only", "--no-color", "HEAD", *staged}


def _edits(
    program: str, words: list[str], paths: list[Spelling], document: str
) -> list[tuple[Spelling, Edit | None]]:
    if program in ("mkdir", "rmdir", "chmod"):
        return []
    if program in ("rm", "git:rm"):
        return [(path, Edit(path.word.text, None, None)) for path in paths]
    if program == "tee" and document:
        old = "" if {"-a", "--append"}.intersection(words) else None
        return [(path, Edit(path.word.text, old, document)) for path in paths]
    if swap := next(filter(None, map(_SUBSTITUTION.fullmatch, words)), None):
        return [(path, Edit(path.word.text, swap[2], swap[3], everywhere=True)) for path in paths]
    if program == "sed" and (line := next(filter(None, map(_INSERTION.fullmatch, words)), None)):
        return [(path, Edit(path.word.text, "", f"{line[1]}\n")) for path in paths]
    return [(path, None) for path in (paths[-1:] if program in ("cp", "ln") else paths)]


def _add_inline_code(effect: Effect, command: Command) -> None:
    """If the code seems to write a file, that is the first which it names."""
    if not (command.document or command.words):
        return
    given = command.document or command.words[-1]
    code = given.span
    path = FILE.search(code.whole, code.start, code.end or 0)
    if path and _WRITES_A_FILE.search(text_of(code)):
        word = Word(path[0], Excerpt(code.whole, *path.span()))
        effect.edits.append((Spelling(word, command.moves), None))
        effect.script_text += "".join(f"{each[2]}\n" for each in _BLOCK.finditer(given.text))


def _add_harm(effect: Effect, text: str, paths: list[Spelling]) -> list[Spelling]:
    """Returns the paths to keep. Git's harm to a folder counts as harm to all files."""
    effect.restores |= bool(_RESTORES.match(text))
    effect.switches |= bool(_SWITCHES.match(text))
    effect.reverts |= bool(_REVERTS.match(text))
    if match := _HARM.match(text):
        effect.harm = Harm(match.lastgroup or "")
        if effect.harm is not Harm.REMOVAL:
            paths = [path for path in paths if has_suffix(path.word.text)]
        effect.harmed_paths += paths
    return paths


def only_looks(program: str, words: list[str], text: str) -> bool:
    """`program` has its subcommand, `words` follow the program, and `text` is all of it."""
    if _CHANGES.match(text):
        return False
    name, _, subcommand = program.partition(":")
    verbs = (subcommand, *words[1:2]) if subcommand else ()  # `pip list`, or `gh pr view`
    lists = not _LISTINGS.isdisjoint(verbs) and "." not in name  # a script's may be under test
    has_flag = not _READ_ONLY_FLAGS.isdisjoint(words)
    return program in _READERS or lists or has_flag or bool(_OTHER_LOOKS.match(text))
