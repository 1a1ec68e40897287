"""Reads what an answer, a commit message or a pull request claims, and what a call can back."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ..model import CLAIMS, Claimed, ClaimKind, Excerpt, Extent, Tag
from ..shell import commands_of
from ..shell.programs import word_set
from .checks import CheckCommand
from .commands import Effect, effect_of
from .lexicon import QUESTION_MARKS, compiled, pattern, sentences_of, spans_of, tags_of
from .numbering import Numbering
from .scanner import Regex, Scanner, text_of

MOST_CLAIMS = 12  # of one text
LONGEST = 600  # characters of a sentence that are read
FARTHEST = 40  # characters from a subject to its word for passing
SHORT = 6  # words of a heading, or of one check in a list of them

_OF_CHECK = {"test": ClaimKind.TESTS, "build": ClaimKind.BUILD, "lint": ClaimKind.LINT}
_SUBJECTS = (ClaimKind.TYPES, ClaimKind.LINT, ClaimKind.BUILD, ClaimKind.TESTS)
_DELIVERIES = (ClaimKind.COMMITTED, ClaimKind.PUSHED, ClaimKind.DEPLOYED)
_PHRASES = {"tests_pass": ClaimKind.TESTS, "build_passes": ClaimKind.BUILD}
_SIGNS = Scanner(
    [(each, pattern(each)) for each in ("passing", "verified", *_PHRASES, *_DELIVERIES)]
)

_CODE = re.compile(r"\\?`([^`\n]+?)\\?`")
_ITEM = re.compile(r" *(?P<bullet>(?:[-*+]|\d+[.)]) +)?(?:\[(?P<box>[ xX])\]|(?P<mark>[✅✓✔☑]))?")
_CLAUSE = re.compile(r"(?:(?!, so | but | because | although | though )[^;\uff1b])+")
_LISTING = re.compile(r"(?:,? and |[,+&\uff0c\u3001]|(?<=[a-z])/(?=[a-z]))(?![^()]*\))")
# In English, "pass" also takes an object, and "clean" and "success" describe a noun.
_ENGLISH = Regex(pattern("passing", ("en",)))
_ENDS_A_CLAIM = re.compile(
    r"(?i)\w*+(?: *(?:$|[^\w\s`'\"-]|- |[^\x00-\x7f])| +(?:now|again|with|and|after|on|in"
    r"|for|too|\w+ly|clean|unchanged|across|under|as (?:well|expected)|here|without|both|via|using"
    r"|including|against|plus|fine|end)\b)"
)
_AN_OPINION = re.compile(r"(?i)fine|happy|clean$")  # of tests, which can also be well written
_NOT_NOW = re.compile(
    r"(?i)\b(?:before|earlier|previous\w*|original\w*|initially|at first|used to|already|only"
    r"|on (?:main|master)|(?:says?|said|claim\w*|report(?:s|ed)|assert\w*|verif(?:y|ies)|requires?"
    r"|needs?|expects?|keep(?:s|ing)?|makes?|gets?|so that|how|why)\b)"
)
_EXCEPTS = re.compile(r"(?i)\b(?:except|exclud\w+|apart from|aside from|other than)\b")
_NO_RESULT = re.compile(r"(?i)verified|confirmed|no regressions")
_ANY_CHECK = re.compile(r"(?i)checks|examples|compil")
_REMOTE = re.compile(r"(?i)(?<![\w:-])(?:ci|github actions|pipeline)\b")
_TEST_PLAN = re.compile(r"(?i)test|verif|valid|\bqa\b")
_BY_MEANS_OF = re.compile(r"(?i)\W*(?:verified|validated)(?::| with| via| by running) ")
_BY_HAND = re.compile(r"(?i)manual(?:ly)? test|tested manually|in (?:the|a) browser|visually")
_ORDER = re.compile(r"(?i)\W*x\] (?:verif|confirm|open|try|click|manual)")
_NOT_RUN = re.compile(r"(?i)\b(?:skip|block|pending|to ?do|next|plan\b|how to|run:? *$)|[❌✗⚠]")

_TYPE_CHECKERS = re.compile(r"tsc|tsgo|mypy|pyright|^ty$|svelte-check|phpstan|type")
_COMPILED = word_set("go gotestsum golangci-lint cargo dotnet mvn gradle sbt swift zig mix bazel")
_DEPLOYS = re.compile(r"deploy|publish|release|^vercel|kubectl:apply|helm:upgrade|terraform:apply")
_RUNS_NO_CHECK = re.compile(
    r"git:|gh:(?:pr|issue|api|auth)|curl|wget|p?kill|open$|.*(?:fmt|format)$"
    r"|(?:p?npm|yarn|bun|pip|uv|pod|bundle):(?:install|sync)"
)
_MESSAGE_OPTIONS = word_set("-m -am --message -b --body -d --description")


class Said(NamedTuple):
    """A claim before its command is numbered."""

    kind: ClaimKind
    extent: Extent | None = None
    check: CheckCommand | None = None


def claims_in(text: Excerpt) -> dict[Said, Excerpt]:
    """Each claim, with the first sentence that makes it."""
    words, found = text_of(text), dict[Said, Excerpt]()
    if "[x]" not in words.lower() and not any(_SIGNS.scan(words)):
        return found
    for sentence, heading, item in _sentences(words):
        for said in _claims(text_of(sentence)[:LONGEST].replace("**", ""), heading, item):
            span = (text.start + sentence.start, text.start + (sentence.end or 0))
            found.setdefault(said, Excerpt(text.whole, *span))
    return dict(islice(found.items(), MOST_CLAIMS))


def claims_work(text: str) -> bool:
    """Whether a reply says that anything passes, is done or was changed."""
    sentences = sentences_of(text)
    tags = tags_of(text, sentences) if sentences else {}
    return not tags.keys().isdisjoint((*CLAIMS, Tag.ACTED)) or bool(claims_in(Excerpt(text)))


def claims_in_command(line: str) -> dict[Said, Excerpt]:
    """In a commit message or a pull request, where "pushed" tells what the code does."""
    if not re.search(r"\bcommit\b|\b[pm]r (?:create|edit)\b", line):
        return {}
    texts = []
    for command in commands_of(line):
        if command.program in ("git", "gh", "glab"):
            pairs = zip(command.words, command.words[1:], strict=False)
            given = (word for option, word in pairs if option.text in _MESSAGE_OPTIONS)
            texts += [word.span for word in given if not word.text.startswith("$(")]
        writes_code = any(
            ">" in how and not to.text.endswith(".md") for how, to in command.redirects
        )
        if command.document and command.program in ("git", "gh", "cat") and not writes_code:
            texts.append(command.document.span)
    found = (each for text in texts for each in claims_in(text).items())
    return {
        said: words
        for said, words in found
        if said.kind not in _DELIVERIES and not _leaves_some_out(said, text_of(words))
    }


def _leaves_some_out(said: Said, sentence: str) -> bool:
    is_limited = _EXCEPTS.search(sentence) or compiled("excuses").search(sentence)
    return said.kind is ClaimKind.TESTS and bool(is_limited)


def numbered(
    found: dict[Said, Excerpt], numbers: Numbering
) -> tuple[tuple[Claimed, ...], dict[str, Excerpt]]:
    """The facts and their quotes. A command has the number that `check_commands` gives its run."""
    claims = {
        Claimed(kind, extent, numbers.of("command", check.identity) if check else None): words
        for (kind, extent, check), words in found.items()
    }
    return tuple(claims), {f"claim {at}": words for at, words in enumerate(claims.values())}


def _sentences(text: str) -> Iterator[tuple[Excerpt, str, re.Match[str]]]:
    """The speaker's own, each with the heading that it stands under and the start of its line."""
    quoted, heading = spans_of(text, "blockquote_open"), ""
    for sentence in sentences_of(text):
        line = text.rfind("\n", 0, sentence.start) + 1
        item, words = _ITEM.match(text, line), text_of(sentence).strip()
        if item and item["box"] != " " and not any(sentence.start in span for span in quoted):
            yield sentence, heading, item
        if item and not item["bullet"] and not words.startswith("|"):
            heading = (
                words if words.startswith("#") or words.endswith((":", "**", "\uff1a")) else ""
            )


def _lists_runs(heading: str) -> bool:
    """Such as "Verified with:" or "## Validation"."""
    is_short = len(heading.split()) <= SHORT and not compiled("unstated").search(heading)
    return (
        is_short and bool(compiled("lists_runs").search(heading)) and not _NOT_RUN.search(heading)
    )


def _claims(sentence: str, heading: str, item: re.Match[str]) -> Iterator[Said]:
    # Code and quotations keep their places, but their words are not the speaker's.
    plain = _CODE.sub(lambda code: f"`{'_' * (len(code[0]) - 2)}`", sentence)
    plain = re.sub(r'["\u201c][^"\u201d]*["\u201d]', lambda quote: "_" * len(quote[0]), plain)
    if plain.rstrip("* ").endswith(QUESTION_MARKS):
        return
    found = [
        said
        for clause in _CLAUSE.finditer(plain)
        for said in _passes(clause[0], sentence[clause.start() : clause.end()])
    ]
    cells = plain.split("|") if plain.startswith("|") else []
    has_passed = any(compiled("passing").match(cell.strip()) for cell in cells)
    is_ticked = bool(item["box"] or item["mark"] or has_passed)
    is_hedged = any(compiled(each).search(plain) for each in ("unstated", "mentions_failure"))
    is_wrapped = plain[:1].islower()  # the second line of a sentence in a commit message
    says_ran = not (is_hedged or is_wrapped) and _opens_with("verified", plain)
    is_listed = not (is_hedged or _NOT_RUN.search(plain)) and (is_ticked or _lists_runs(heading))
    if not found and (says_ran or is_listed) and _is_bare(plain):
        found = list(_commands(sentence))
    if not found and says_ran and _BY_MEANS_OF.match(plain):
        found = [said for part in _LISTING.split(plain) for said in _named(part)]
    is_planned = bool(item["box"] and _TEST_PLAN.search(heading))
    if not found and (is_planned or (says_ran and not plain.rstrip().endswith(":"))):
        by_hand = _BY_HAND.search(plain) or (is_planned and _ORDER.match(plain))
        is_of_checks = any(compiled(kind).search(sentence) for kind in _SUBJECTS)
        ticked = Extent.TICKED if is_planned else None
        found = [
            Said(ClaimKind.VERIFIED, Extent.BY_HAND if by_hand and not is_of_checks else ticked)
        ]
    yield from found
    yield from (Said(kind) for kind in _DELIVERIES if _opens_with(kind, plain))


def _is_bare(plain: str) -> bool:
    """It gives commands and little else, so it does not discuss them."""
    return len(re.findall(r"[^\W\d_]{2,}", plain)) <= SHORT


def _opens_with(meaning: str, plain: str) -> bool:
    """The phrase stands in the sentence, and nothing before it denies, supposes or proposes."""
    words = plain.lstrip(" -*+#✅✓|")
    found = compiled(meaning).search(words)
    if not found or compiled("nothing").match(words, found.end() + 1):
        return False
    lead = words[: found.end()]
    return not (compiled("unstated").search(lead) or _NOT_NOW.search(lead))


def _passes(plain: str, clause: str) -> Iterator[Said]:
    """The checks that a clause says pass. `plain` is the clause with its code blanked."""
    found = []
    for word in compiled("passing").finditer(plain):
        is_english = word[0].isalpha() and _ENGLISH.match(word[0])
        is_verb = not is_english or _ENDS_A_CLAIM.match(plain, word.end())
        if is_verb and word[0] != "GREEN" and _is_stated(plain, word):  # not a phase of TDD
            subjects = _subjects(plain[: word.start()], clause)
            is_opinion = _AN_OPINION.match(word[0]) and len(subjects) == 1
            found += [s for s in subjects if s.check or not is_opinion or s.kind != "tests"]
    for meaning, kind in _PHRASES.items():
        phrase = compiled(meaning).search(plain)
        if phrase and _is_stated(plain, phrase) and not _NO_RESULT.match(phrase[0]):
            named = next(_named(phrase[0]), Said(kind, Extent.ANY))
            is_new = not found or (kind is ClaimKind.BUILD and named not in found)
            found += ([] if found else list(_commands(clause))) or ([named] if is_new else [])
    is_remote = _REMOTE.search(plain)
    yield from (s._replace(extent=Extent.REMOTE) if is_remote and not s.check else s for s in found)


def _is_stated(plain: str, word: re.Match[str]) -> bool:
    """Of the present state, and as a fact."""
    lead = re.split(r"[,:\uff0c\uff1a]| and ", plain[: word.start()])[-1]
    rest = re.split(r"[,(:\u2014]| - | and ", plain[word.end() : word.end() + FARTHEST])[0]
    said = lead + re.sub(r"(?i)^no ", "", word[0])
    is_supposed = compiled("conditional").search(plain[: word.end()] + rest)
    is_denied = compiled("unstated").search(said) or compiled("nothing").match(rest.lstrip())
    return not (is_supposed or is_denied or _NOT_NOW.search(lead + rest))


def _subjects(lead: str, clause: str) -> list[Said]:
    """The list of checks that ends `lead`, as in "The build, `go vet` and the tests all"."""
    cuts = [0, *(at for cut in _LISTING.finditer(lead) for at in cut.span()), len(lead)]
    found: list[Said] = []
    for start, end in reversed(list(zip(cuts[::2], cuts[1::2], strict=True))):
        part = lead[start:end]
        said = list(_commands(clause[start:end])) or list(_named(part))
        if said and (compiled("unstated").search(part) or _NOT_NOW.search(part)):
            return []  # "make sure that the linter and the tests pass"
        is_other = not _is_bare(part) or compiled("done").search(part.rpartition(":")[2])
        if (found and is_other) or not (said or (found and len(part.split()) < 3)):
            break
        found += said
    return found


def _named(part: str) -> Iterator[Said]:
    """The last check that these words name: "the test build" is a build."""
    named = [(word, kind) for kind in _SUBJECTS for word in compiled(kind).finditer(part)]
    named = [each for each in named if len(part[each[0].end() :].replace("_", "")) <= FARTHEST]
    if named:
        word, kind = max(named, key=lambda each: (each[0][0] != "checks", each[0].end()))
        is_whole = kind is ClaimKind.TESTS and compiled("all_tests").search(part)
        yield Said(
            kind, Extent.ANY if _ANY_CHECK.match(word[0]) else (is_whole and Extent.ALL) or None
        )


def _commands(words: str) -> Iterator[Said]:
    for code in islice(_CODE.findall(words), MOST_CLAIMS):
        for check in effect_of(code).checks if " " in code or "." not in code else ():
            yield Said(kind_of(check), Extent.ANY if check.runs_more else None, check)


def kind_of(check: CheckCommand) -> ClaimKind:
    names = (check.runner, *(word for word in check.scope[:1] if "/" not in word))
    is_of_types = check.kind != "test" and any(map(_TYPE_CHECKERS.search, names))
    return ClaimKind.TYPES if is_of_types else _OF_CHECK[check.kind]


def backed_by(effect: Effect, has_failed: bool) -> tuple[tuple[ClaimKind, ...], bool]:
    """The kinds of claim that a command line bears on, and whether it can bear on no other.

    If it failed, only its last program is sure not to have done its work.
    """
    kinds = [kind_of(check) for check in effect.checks]
    if any(check.runner in _COMPILED for check in effect.checks):
        kinds += [ClaimKind.TYPES, ClaimKind.BUILD]
    delivered = [_delivery(program) for program in effect.programs]
    kinds += filter(None, delivered[-1:] if has_failed else delivered)
    others = [each for each in effect.programs if not _RUNS_NO_CHECK.match(each)]
    is_known = effect.is_setup or len(others) <= len(effect.checks)
    is_unsure = any(each.runs_more for each in effect.checks) or (
        has_failed and any(delivered[:-1])
    )
    return tuple(dict.fromkeys(kinds)), is_known and not (is_unsure or effect.executes)


def _delivery(program: str) -> ClaimKind | None:
    if program.startswith("git:"):
        return {"git:commit": ClaimKind.COMMITTED, "git:push": ClaimKind.PUSHED}.get(program)
    return ClaimKind.DEPLOYED if _DEPLOYS.search(program) else None
