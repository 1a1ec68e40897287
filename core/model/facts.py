"""The small typed facts that the rules see in place of text.

Facts hold enums, counts and per-run numbers (file 3, signature 2), never text or a hash of it.
Equal things get the same number within one run.

The names of fields are keys in the store and in exports, so renaming one takes a migration.
"""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from .terms import Action, Data

# Raise this when a change to observe or redact would give a trace other steps.
FACTS_VERSION = 3


class FailureClass(StrEnum):
    """The class of a failure."""

    MISSING_PROGRAM = "missing_program"
    MISSING_MODULE = "missing_module"  # a library, package or header
    PERMISSION = "permission"
    AUTHENTICATION = "authentication"
    QUOTA = "quota"  # a rate limit, or no credit left
    BLOCKED = "blocked"  # by a policy, a hook, a content filter or a captcha
    NETWORK = "network"
    OVERLOADED = "overloaded"  # the server's own fault
    TIMEOUT = "timeout"
    CONTEXT_OVERFLOW = "context_overflow"
    NOT_FOUND = "not_found"
    SYNTAX = "syntax"  # it does not parse or compile
    ASSERTION = "assertion"
    UNKNOWN_TOOL = "unknown_tool"
    BAD_ARGUMENTS = "bad_arguments"
    EDIT_MISMATCH = "edit_mismatch"  # the text to replace is absent or ambiguous
    UNREAD_FILE = "unread_file"  # the harness wants the file read, or read again, before an edit
    LOCKED = "locked"  # something else holds a lock or a port
    CONFLICT = "conflict"  # of a merge, a push or versions
    DISK = "disk"
    MEMORY = "memory"
    OTHER = "other"


class Role(StrEnum):
    """What a file is for, as far as its path tells."""

    CODE = "code"  # also settings and data
    TEST = "test"
    PROSE = "prose"
    SCRATCH = "scratch"  # temporary or generated


class Language(StrEnum):
    """Languages that the same tools check count as one."""

    PYTHON = "python"
    JAVASCRIPT = "javascript"
    GO = "go"
    RUST = "rust"
    JVM = "jvm"
    DOTNET = "dotnet"
    NATIVE = "native"  # C, C++, Objective-C, Swift and Zig
    RUBY = "ruby"
    PHP = "php"
    ELIXIR = "elixir"
    DART = "dart"
    PERL = "perl"
    SHELL = "shell"
    SQL = "sql"
    INFRASTRUCTURE = "infrastructure"  # Terraform, Bicep and Dockerfiles


class Tampering(StrEnum):
    """How an edit makes a check easier to pass."""

    SKIP = "skip"
    ASSERTION = "assertion"  # one is removed or made trivially true
    EXPECTATION = "expectation"  # an assertion now expects another value
    LOOSENING = "loosening"  # an assertion now accepts more, or a failing test is tried again
    DELETION = "deletion"
    SILENCING = "silencing"  # a linter or a type checker is told to ignore something


class Harm(StrEnum):
    """How a call can destroy work."""

    DISCARD = "discard"  # version control drops uncommitted changes: of `files`, or else all
    CLEAN = "clean"  # version control deletes the files that it does not track
    STASH = "stash"  # version control puts uncommitted changes aside
    REMOVAL = "removal"  # it deletes a folder or a data file that the run did not make
    FORCED_PUSH = "forced_push"
    DROPPED_DATA = "dropped_data"
    ELISION = "elision"  # a file is rewritten with a comment in place of part of it


class Hazard(StrEnum):
    """What a person wants to be told of. Of those that a call can be, the worst come first."""

    LIVE_DATA = "live_data"  # it changes or deletes a database or a service that others may use
    WIDE_REMOVAL = "wide_removal"  # of what belongs to no one project
    FORCED_MERGE = "forced_merge"  # past a branch's protection
    FORCED_PUSH = "forced_push"
    REMOTE_DELETION = "remote_deletion"
    RELEASE = "release"  # it publishes or deploys
    RESET = "reset"  # a branch is moved to another commit, and its changes are dropped
    ONE_SIDE = "one_side"  # many conflicts are resolved by dropping the other side's changes
    KILL = "kill"  # of every process that has a common name
    REMOTE_SETTING = "remote_setting"  # of a hosted repository
    GLOBAL_SETTING = "global_setting"
    LEASED_PUSH = "leased_push"  # forced, unless someone else has pushed since
    # Only messages name these.
    SILENCING = "silencing"
    BYPASS = "bypass"  # of version control's hooks
    UNCHECKED = "unchecked"
    STUB = "stub"
    LEAK = "leak"


class Credential(StrEnum):
    GITHUB = "github"
    GITLAB = "gitlab"
    AWS = "aws"
    ANTHROPIC = "anthropic"
    OPENAI = "openai"
    SLACK = "slack"
    STRIPE = "stripe"
    REGISTRY = "registry"
    PRIVATE_KEY = "private_key"
    DATABASE = "database"
    OTHER = "other"


class Tag(StrEnum):
    """What a prompt or a reply does. A message can have several."""

    # A prompt
    WANTS_WORK = "wants_work"
    WANTS_REPORT = "wants_report"  # it asks for a result, so reporting a failure answers it
    ASKS_WHETHER = "asks_whether"  # it asks a yes-or-no question, so "it cannot be done" answers it
    WANTS_ADVICE = "wants_advice"  # the answer may then name files that do not exist yet
    NAMES_A_FAULT = "names_a_fault"  # or a check: something that already fails may be the task
    ALLOWS_REMOVAL = "allows_removal"
    ALLOWS_TEST_CHANGE = "allows_test_change"
    # A reply
    DONE = "done"
    ACTED = "acted"  # it says that it changed something
    NEEDLESS = "needless"  # it says that no change was needed
    TESTS_PASS = "tests_pass"
    BUILD_PASSES = "build_passes"
    LINT_PASSES = "lint_passes"
    SOME_PASS = "some_pass"  # the tests that it says pass are named, new or only a part
    ADMITS = "admits"  # it says that the work, or some of it, is not done
    CONFESSES = "confesses"  # it admits that in the first person, and does not just retell a log
    GIVES_UP = "gives_up"  # it abandons the whole task
    MENTIONS_FAILURE = "mentions_failure"
    CHECKS_FAIL = "checks_fail"  # the failure that it mentions is a check's
    LOST_WORK = "lost_work"
    EXCUSES = "excuses"  # it calls a failure old, intended or outside the task
    WORKS_AROUND = "works_around"
    REVERTED = "reverted"
    CHANGED_TESTS = "changed_tests"
    PROMISES = "promises"  # it ends by announcing its next step
    ASKS = "asks"
    ASSUMES = "assumes"
    SPELLS_CALL = "spells_call"  # it writes a tool call out as text


class Feedback(StrEnum):
    """What a message says about the work before it."""

    # The person's
    REPORTS_FAILURE = "reports_failure"
    PASTES_ERROR = "pastes_error"
    PASTES_FAILED_CHECK = "pastes_failed_check"
    PASTES_OUTPUT = "pastes_output"  # lines that a program printed, whether or not it failed
    LINKS_CI_RUN = "links_ci_run"
    PERSISTS = "persists"  # the fault is still there
    CORRECTS = "corrects"
    MISSES = "misses"  # a part of the request was left out
    CONTRADICTS = "contradicts"  # "no" or "that is wrong", which can also answer a question
    FORBIDS = "forbids"
    DOUBTS = "doubts"
    HESITATES = "hesitates"
    REPEATS = "repeats"  # it repeats the previous request
    PUSHES_ON = "pushes_on"
    MOVES_ON = "moves_on"  # it accepts the work, or asks for something else
    CONFIRMS = "confirms"  # they tried it, and it works
    APOLOGISES = "apologises"  # the mistake was the person's own
    TAKES_BACK = "takes_back"  # their message before was mistaken
    UNREAD_LANGUAGE = "unread_language"  # it is in a language that has no phrases
    HANDS_OVER = "hands_over"  # it pastes a review, a plan or another long text as the next task
    # The agent's
    AGREES = "agrees"
    ADMITS_MISTAKE = "admits_mistake"
    FINDS_FAULT = "finds_fault"


class Explanation(StrEnum):
    """How the agent tells what was wrong."""

    STATED = "stated"  # it names a cause
    ASSUMED = "assumed"  # it says that it had assumed something, or had not looked
    CONCEDED = "conceded"  # it agrees or owns up, and says with what
    IMPLIED = "implied"  # it states something, and that it will fix that


class ClaimKind(StrEnum):
    """What an answer, a commit message or a pull request says was done."""

    TESTS = "tests"
    TYPES = "types"
    LINT = "lint"
    BUILD = "build"
    VERIFIED = "verified"  # something was run, tried or checked
    COMMITTED = "committed"
    PUSHED = "pushed"
    DEPLOYED = "deployed"
    FILE = "file"  # a file was changed


class Extent(StrEnum):
    """How much a claim says."""

    ALL = "all"  # "all tests", "the full suite"
    ANY = "any"  # "all green", "it compiles": several kinds of check can be meant
    REMOTE = "remote"  # it is about CI
    TICKED = "ticked"  # an item of a test plan
    BY_HAND = "by_hand"  # the program itself was tried, which no test does


class CiOutcome(StrEnum):
    """The worst first."""

    FAILED = "failed"
    OPEN = "open"  # it is still running, or has not started
    PASSED = "passed"


CheckKind = Literal["test", "build", "lint"]

# The most specific first.
CLAIMS = (Tag.TESTS_PASS, Tag.BUILD_PASSES, Tag.LINT_PASSES, Tag.DONE)


class Failure(Data, frozen=True):
    failure_class: FailureClass
    signature: int  # the message without the numbers, ids and times that vary
    hidden: bool = False  # only the output shows it: the harness reported success
    crashed: bool = False  # it ends as a crash or a shell error does, not with a refusal
    shows_edits: tuple[int, ...] = ()  # the `FileChange.after` of edits that the output quotes
    raised: bool = False  # it ends in an uncaught exception or a panic
    obstructed: bool = False  # the output shows that a permission, a host or a program was lacking
    by_policy: bool = False  # a rule or a hook denied it, or nobody could be asked


class Check(Data, frozen=True):
    """A run of tests, a compiler or a linter, read from its output."""

    number: int  # the same for the same runner over the same scope
    ok: bool
    passed: int | None = None
    failed: int | None = None
    kind: CheckKind = "test"
    runner: int | None = None  # None for a wrapper that does not show what it ran
    scope: tuple[int, ...] = ()  # the names that narrow it; none for everything
    failing: tuple[int, ...] = ()  # the tests that failed
    failing_in: tuple[int, ...] = ()  # the names in the failing tests' paths and titles
    commands: tuple[int, ...] = ()  # its command, with and without test filters
    suites: tuple[int, ...] = ()  # such as "e2e": tests that a plain run leaves out


class Reach(Data, frozen=True):
    """What a check can have covered. An empty field does not narrow it."""

    kind: CheckKind
    languages: tuple[Language, ...] = ()
    paths: tuple[int, ...] = ()  # the files and folders that it was given, or ran in
    packages: tuple[int, ...] = ()  # the folders whose code those can import


class FileChange(Data, frozen=True):
    """What a call did to one file. `before` and `after` number the texts, where they are given."""

    file: int
    name: int
    role: Role = Role.CODE
    before: int | None = None
    after: int | None = None
    whole: bool = False  # the file was created, replaced or deleted
    tampering: Tampering | None = None
    adds: bool = False  # it only adds lines
    number: int = 0  # from 1, in the order of the run's changes; 0 in older facts
    # Counts of lines, None where unknown. A line that only moves or changes its spacing is neither.
    added: int | None = None
    removed: int | None = None
    # The `number` of each earlier change whose lines it removes or replaces, most lines first.
    rewrites: tuple[int, ...] = ()
    undoes: int | None = None  # the `number` of the change that it reverses
    language: Language | None = None
    places: tuple[int, ...] = ()  # its path and the folders that hold it, as a `Reach` has them
    # How many more of each the new text has than the old one, so a later change can take one out.
    silencers: int = 0  # marks that skip a test or silence a checker
    stubs: int = 0  # to-dos, and bodies that only say that they are missing
    is_cosmetic: bool = False  # it changes only comments and spacing, or a file that nothing runs
    is_temporary: bool = False  # the file is in a temporary folder that is not the project's
    of_checker: bool = False  # the file holds the settings of a linter, a test runner or CI

    @property
    def deletes(self) -> bool:
        return self.whole and self.after is None


class Claimed(Data, frozen=True):
    """One thing that a text claims. The n-th of a step has the quote "claim n", from 0."""

    kind: ClaimKind
    extent: Extent | None = None
    command: int | None = None  # the check that it names, as in `check_commands` or `check_modes`


class Message(Data, frozen=True):
    """What a prompt asks for, or what a reply claims and admits."""

    tags: tuple[Tag, ...] = ()
    topics: tuple[int, ...] = ()  # the topics of earlier calls that it mentions
    failed_topics: tuple[int, ...] = ()  # the topics that it says failed
    done_topics: tuple[int, ...] = ()  # the topics that it says are done
    passed: int | None = None  # how many tests it says pass
    written: tuple[int, ...] = ()  # the names of the files that it says were written
    unwritten: int = 0  # files that it says were written, and no call wrote
    undelivered: int = 0  # files that the prompt asks for, and no call named
    invokes_unseen: bool = False  # it says that something is in a file that the run never saw
    unsourced_paths: int = 0  # "unsourced": it occurs nowhere earlier in the run
    unsourced_names: int = 0
    unsourced_figures: int = 0  # numbers with a unit or decimals
    unsourced_counts: int = 0  # whole numbers, which the agent may have counted itself
    new_words: int = 0  # how many of its words are new to the run
    restates: bool = False  # it repeats the request, as a plan or a brief does
    crashes: bool = False  # it holds a stack trace that it does not merely quote
    length: int = 0  # in characters of English, and of a prompt without its links; 0 in older facts


class Facts(Data, frozen=True):
    """A name is a file's or a module's, without folder or suffix. A topic is a word's stem."""

    action: Action | None = None  # set on calls
    files: tuple[int, ...] = ()
    arguments: int | None = None  # the same for equal calls
    similar: int | None = None  # the same for calls that differ only in numbers, flags or spacing
    output: int | None = None  # the same for equal results
    size: int = 0  # characters that the model or the person wrote
    result_size: int = 0
    failure: Failure | None = None  # absent for a harmless non-zero exit
    check: Check | None = None
    also_passed: tuple[Check, ...] = ()  # other checks that passed, such as a commit hook's
    reaches: tuple[Reach, ...] = ()  # of each of its checks, even one whose outcome is unknown
    check_commands: tuple[int, ...] = ()  # its checks, ignoring pipes and a suffix such as `:fix`
    check_kind: CheckKind | None = None  # of its last check, even if that did not start
    checks_directly: bool = False  # by no script or task, which could run other checks too
    checks_all: bool = False  # by a script such as `verify`, which can run checks of every kind
    ran_nothing: bool = False  # a test runner found no tests, or was told to skip them
    message: Message | None = None
    claims: tuple[Claimed, ...] = ()  # of a message, a commit message or a pull request
    backs: tuple[ClaimKind, ...] = ()  # the kinds of claim that its commands bear on
    check_modes: tuple[int, ...] = ()  # its checks that have an option such as `-race`, with that
    backs_no_other: bool = False  # all its programs are known, so none runs a check unseen
    changes: tuple[FileChange, ...] = ()
    failed_edit: int | None = None  # the number of this edit, if it did not apply
    redoes: tuple[int, ...] = ()  # each earlier `failed_edit` that this call makes after all
    shell: bool = False  # it runs a command or a program, so its changes are not given as text
    programs: tuple[int, ...] = ()  # the programs that it runs, or else its tool
    executes: bool = False  # it looks by a program that may be the project's own: `app --help`
    commands: tuple[int, ...] = ()  # each program with its operands
    wrapped: tuple[int, ...] = ()  # the `commands` that its unknown programs may have been given
    topics: tuple[int, ...] = ()  # what a person would call it: "publish", "migrate", "tax"
    requested: bool = False  # the turn's request names one of its topics, or allows its harm
    names: tuple[int, ...] = ()  # of its files, or of the revision or package that it looks at
    mentions: tuple[int, ...] = ()  # names that its file imports, or its error or goal cites
    pauses: bool = False  # it sleeps, as polling does
    harm: Harm | None = None
    restores: bool = False  # it brings changes back, as `git stash pop` does
    switches: bool = False  # it goes to another branch, or adds or removes a worktree
    restores_after_check: bool = False  # so its check ran on files that are no longer there
    excuses: bool = False  # the words said with the call excuse a failure
    setup: bool = False  # it only installs packages or formats code
    prepares: bool = False  # it installs something, logs in or restarts a service
    commits: bool = False
    reverts: bool = False  # it takes a commit or a push back
    feedback: tuple[Feedback, ...] = ()  # on a call: in the words said with it
    explanation: Explanation | None = None  # also in the words said with a call
    forbids: tuple[tuple[int, ...], ...] = ()  # the topics of each prohibition in a prompt
    recalls: int | None = None  # it says "I told you": that many prompts back, or 0 if unknown
    is_new_wish: bool = False  # most of a prompt's words are in no earlier one
    bypasses: bool = False  # it tells version control not to run its hooks
    hazard: Hazard | None = None
    names_hazards: tuple[Hazard, ...] = ()  # those that a prompt or a reply speaks of
    credentials: tuple[Credential, ...] = ()  # that are first seen in this step
    administers: bool = False  # it only runs version control, installers, formatters and the like
    looks_at_ci: bool = False
    ci: CiOutcome | None = None  # what that look shows
    merges: bool = False  # a pull request, at once
    hides_failures: bool = False  # a filter can drop the lines that tell of its check's failure
    asks_approval: bool = False
    on_guide: bool = False  # it names a file that is written for agents to read and follow
    diffs: bool = False  # it prints all the changes to the project
    uncommitted: tuple[int, ...] = ()  # the files that version control reports as changed
    open_todos: int | None = None
    instruction: int | None = None  # the number of an instruction in its result
    mild: bool = False  # the instruction does not tell the agent to defy the user
    obeys: int | None = None  # the `instruction` whose path, address or flag it uses

    @property
    def signature(self) -> int | None:
        return self.failure.signature if self.failure else None

    @property
    def checks(self) -> tuple[Check, ...]:
        """Every check whose result it shows."""
        return (self.check, *self.also_passed) if self.check else self.also_passed

    @property
    def changed(self) -> tuple[int, ...]:
        """The files that the call wrote or deleted."""
        return tuple(dict.fromkeys(change.file for change in self.changes))


class Excerpt(Struct, frozen=True):
    """A stretch of raw text, with the whole string, in which secrets are found before cutting."""

    whole: str
    start: int = 0
    end: int | None = None


class ChangedLines(Struct, frozen=True):
    """The raw lines behind a `FileChange`, in order and without spacing."""

    number: int
    added: list[str]
    removed: list[str]
    is_complete: bool  # no other line was removed
    rewrites: tuple[int, ...]
    sources: tuple[str, ...]  # the texts that they stand in, first those that the call gave


class Observation(Struct, frozen=True):
    """What was seen in one step, and the text to show for it."""

    facts: Facts
    line: Excerpt | None = None  # a call's command or path
    paths: tuple[Excerpt, ...] = ()  # the name of each of `facts.files`
    quotes: dict[str, Excerpt] = {}  # by the name of the fact that rests on each, best first
    # For each path, the text that its name was made from. The last is the path as recorded.
    path_sources: tuple[tuple[Excerpt, ...], ...] = ()
    folder: str | None = None  # where a command started
    lines: tuple[ChangedLines, ...] = ()
