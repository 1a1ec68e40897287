import re

import pytest

from rundebug.core.observe.scanner import Regex, forget_patterns, scanner_of, text_of

PATTERNS = [r"gr(?:ü|ue)n", r"abé?c", r"aéé*b", r"l[aä]uft|[未没]", r"no\b", r"\w+n't", r"done$"]
TEXTS = ["gruen, grün", "gruen — abc", "ab", "aéb", "lauft", "未 läuft", "noël", "no", "done\n"]


@pytest.mark.parametrize("pattern", [*PATTERNS, r"no(?!t)"])
def test_a_regex_finds_what_re_does(pattern):
    for text in (*TEXTS, "not no", "isn't", "çan't"):
        found = [match.span() for match in Regex(pattern).finditer(text)]
        assert found == [match.span() for match in re.finditer(pattern, text)], text


@pytest.mark.parametrize("pattern", PATTERNS[:4])
def test_a_scanner_reads_text_with_and_without_other_letters(pattern):
    scanner = scanner_of(pattern)
    for text in TEXTS:
        assert [text_of(hit.span) for _, hit in scanner.scan(text)] == re.findall(pattern, text)


def test_patterns_that_were_forgotten_are_compiled_again():
    scanner, regex = scanner_of("gr(?:ü|ue)n"), Regex("gr(?:ü|ue)n")
    for _ in range(2):
        assert [text_of(hit.span) for _, hit in scanner.scan("so gruen")] == ["gruen"]
        assert regex.search("so gruen").span() == (3, 8)
        forget_patterns()
