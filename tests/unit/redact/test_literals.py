import random

import pytest

from rundebug.core.redact import literals
from rundebug.core.redact.literals import Literals
from rundebug.core.redact.rules import ScanError


def occurrences(wanted, data):
    starts = range(len(data))
    return {(at, at + len(each)) for each in wanted for at in starts if data.startswith(each, at)}


@pytest.mark.parametrize("room", [1000, 10], ids=["whole", "only their starts"])
def test_it_finds_what_a_plain_search_does(monkeypatch, room):
    monkeypatch.setattr(literals, "_PATTERN_BYTES", room)
    chance = random.Random(1)

    def text(length):
        return bytes(chance.choices(b"a.\xe3", [6, 1, 1], k=length))

    for _ in range(200):
        wanted, data = [text(chance.randint(1, 9)) for _ in range(6)], text(60)
        every, longest = occurrences(wanted, data), [(0, 0)]
        for start, end in sorted(every, key=lambda span: (span[0], -span[1])):
            longest += [(start, end)] * (start >= longest[-1][1])

        assert set(Literals(wanted).find_overlapping(data)) == every
        assert list(Literals(wanted).find(data)) == longest[1:]


def test_a_text_with_too_many_is_refused(monkeypatch):
    monkeypatch.setattr(literals, "_MOST_HITS", 10)

    assert len(list(Literals([b"al"]).find(b"xal" * 9))) == 9
    with pytest.raises(ScanError):
        list(Literals([b"al"]).find(b"xal" * 11))
