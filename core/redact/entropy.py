"""The catch-all: long random strings, whoever issued them, unless they are known to be ids."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from .decoding import unpack
from .rules import Match, Rule, captured
from .shapes import HEX, is_noisy, is_scrambled, is_words, randomness
from .spans import Span

_SHORTEST, _SHORTEST_BASE64 = 19, 12
_LONGEST_NAME = 500  # a longer run is no path or identifier, and is hidden whole
_SEGMENT = re.compile(rb"[^+/_=-]+")
_STAGE = re.compile(rb"_(?:live|prod|test|v\d)$")
_OF_A_HASH = re.compile(
    rb"(?i)(?:sha|md|py|cp|x)\d+$|^(?:git|rev|ref|ci|tmp|pip|env|run|job|v?\d+)$"
)
_DIGEST = re.compile(rb"[a-z]{0,3}[0-9a-f]+|\d+T\d+Z?")
_ID = re.compile(
    rb"""(?x) (?<![A-Za-z0-9]) (?:
      (?:(?:srv|mcp)?toolu|tooluse|call|chatcmpl)[_-][\w-]{8,48}
    | (?:msg|req|resp|fc|rs|ctc|cmpl|gen|run|thread|asst|file|batch|step|item|evt|event|ses|prt|org
        |proj|user|cus|ch|pi|pm|in|sub|price|prod|acct|txn|dpl|prj|trace|span|job|task|tool)
      [_-](?:bdrk_|vrtx_|\d+-)?[A-Za-z0-9]{14,32} (?<!fc-[0-9a-f]{32})
    | (?:msg|resp|req|fco?|rs|ctco?|ws|fs|cu|ci|ig|lsh|mcp\w?|cmp|tsc|tc|run|job|id|tmp)_[0-9a-f]++
    | (?:i|ami|vol|snap|sg|vpc|subnet|eni)-[0-9a-f]{17}
    | sha\d+-[\w+/]++ | (?:nix/store|var/folders/\w\w)/\w++
    | tmp/[\w.]{1,20}?[.-][A-Za-z0-9]{6,12}          # as mktemp names it
    | _{1,2}Z[NSTLK\d]\w++                           # a C++ symbol
    | [0-7][0-9A-HJKMNP-TV-Z]{25} | c[a-z0-9]{24}    # ULID, CUID
    ) (?![A-Za-z0-9])"""
)
_AFTER_ID_LABEL = re.compile(
    rb"""(?x) (?: (?<![A-Za-z])(?i:ids?|h1|ssh-\w+|nistp\d+) | [a-z]I[dD]
    | (?i:hash|integrity|etag|fingerprint|request-?id|cursor|revision)
    | (?i:(?:primary|foreign|idempotency|cache|partition)[ _-]?key)
    | (?P<digest>(?i:sha\d+|md5|digest|checksum))
    ) (?: (?:\ is)? [\\"'`\ :=]{1,8} | \ ?[\xe3\xe4\xe6\xef]..\ ? ) \Z   # or one CJK character"""
)
_WRITTEN_DIGEST = re.compile(rb"[0-9a-fA-F]{7}|[\w+/-]{22}")
_CALL_ID = re.compile(rb"(?:toolu|tooluse|call|fc|msg|req|chatcmpl)[_-][A-Za-z0-9]{1,60}")


def is_call_id(text: bytes) -> bool:
    """Whether the whole text is a provider's id, of which a run has thousands."""
    return bool(_CALL_ID.fullmatch(text)) and is_id(text)


def is_id(value: bytes) -> bool:
    return bool(_ID.match(value))


def follows_id_label(data: bytes, start: int) -> bool:
    label = _AFTER_ID_LABEL.search(data, max(0, start - 28), start)
    # Router configuration has `md5 PASSWORD`, so `md5` counts only if a digest follows.
    return bool(label and (not label["digest"] or _WRITTEN_DIGEST.match(data, start)))


def _is_word(segment: re.Match[bytes]) -> bool:
    text = segment[0]
    if len(text) < 8 and not (len(text) >= 3 and text.isalpha() and text[1:].islower()):
        return False
    return randomness(text) < 0.3 and not HEX.fullmatch(text)


def _is_noise(segments: list[re.Match[bytes]]) -> bool:
    if segments[-1].end() - segments[0].start() < _SHORTEST:
        return False
    texts = (segment[0] for segment in segments)
    noisy = [text for text in texts if not (HEX.fullmatch(text) or _DIGEST.fullmatch(text))]
    text, longest = b"-".join(noisy), max(map(len, noisy), default=0)
    if text.islower() or text.isupper():
        return longest >= 24 and is_noisy(text)
    return len(text) >= 16 and longest >= 8 and (is_noisy(text) or any(map(is_scrambled, noisy)))


@lru_cache(maxsize=4096)
def _random_part(run: bytes) -> tuple[int, int] | None:
    """Where the run is random. The words of a path or a name around that stay readable."""
    if unpack(run):
        return 0, len(run)
    run = _ID.sub(lambda found: b"/the".ljust(len(found[0]), b"/"), run)
    groups = groupby(_SEGMENT.finditer(run), _is_word)
    others = (list(group) for is_word, group in groups if not is_word)
    noise = list(filter(_is_noise, others))
    if not noise:
        return None
    # A word between two random parts is a coincidence, so it is hidden too.
    start, end = noise[0][0].start(), noise[-1][-1].end()
    return start, end if run[end:].strip(b"+=") else len(run)


def _read(match: Match) -> Iterator[Span]:
    data, (start, end) = match.string, match.span()
    if data[start - 1 : start + 1] in (b"\\n", b"\\t"):
        start += 1
    if end - start < _SHORTEST_BASE64:
        return
    part = (0, end - start) if end - start > _LONGEST_NAME else _random_part(data[start:end])
    if part and not follows_id_label(data, start):
        yield Span(start + part[0], start + part[1], "random")


def _has_unknown_prefix(value: bytes) -> bool:
    """Providers put a few letters before hexadecimal. A cache or a log puts a word there."""
    prefix = re.split(rb"[_-][0-9a-f]{32}", value)[0]
    if is_id(value) or _OF_A_HASH.search(prefix):
        return False
    is_a_word = len(prefix) >= 4 and is_words(prefix) and not re.search(rb"\d", prefix)
    return not is_a_word or bool(_STAGE.search(prefix))


def _hex_text(match: Match) -> Iterator[Span]:
    """Text written in hexadecimal, with the column in which a dump repeats it."""
    if unpack(match[1]):
        yield Span(match.start(), match.end(), "encoded")


# A prefilter: two character pairs that are common in random text and rare in paths and names.
_NOISE = r"(?:[a-z][A-Z][a-z]?[A-Z0-9]|[A-Z]{2}[a-z][A-Z]|\d[g-zG-Z]|[g-zG-Z]\d)"
_RUN = r"[\w+/-]*"
_HEX_TEXT = r"(?:(?:[2-7][0-9a-fA-F]|0[aAdD])(?::|  ?)?){9,}[0-7][0-9a-fA-F]"
RULES = (
    Rule(rf"{_RUN}{_NOISE}{_RUN}{_NOISE}{_RUN}=*", _read),
    captured("token", r"\b([A-Za-z]\w{0,15}_[0-9a-f]{32,}(?:_\w+)?)\b", _has_unknown_prefix),
    captured("token", r"""(?:^|[\s"'=])([a-z]{2,3}-[0-9a-f]{32,})\b""", _has_unknown_prefix),
    Rule(rf"\b({_HEX_TEXT})\b(?:  +[^\n]{{1,18}}(?m:$))?", _hex_text),
)
