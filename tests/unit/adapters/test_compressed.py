from importlib import import_module

import pytest

from rundebug import RundebugError, Source
from rundebug.adapters import limits, registry
from rundebug.adapters.files import traces_in
from rundebug.adapters.source import CODECS, first_records
from support.harnesses import jsonl

RECORDS = [{"number": number} for number in range(500)]
CONTENT = jsonl(RECORDS)

pytestmark = pytest.mark.parametrize("codec", CODECS, ids=lambda codec: codec.name)


def packed(codec, content=CONTENT):
    return import_module(codec.module).compress(content)


def values(records):
    return [record.value for record in records]


def test_a_file_or_a_pipe_reads_as_its_content(codec, tmp_path):
    (path := tmp_path / f"run.jsonl{codec.suffix}").write_bytes(packed(codec) * 2)
    assert values(Source(path).records()) == values(first_records(path)) == RECORDS * 2
    assert Source(packed(codec)).digest() == Source(CONTENT).digest()
    assert traces_in(tmp_path) == [path]


def test_what_comes_before_a_cut_is_read(codec):
    source = Source(packed(codec) + packed(codec)[:14])
    assert values(source.records()) == RECORDS
    assert "cut_off" in [gap.kind for gap in source.gaps()]
    with pytest.raises(RundebugError, match="cut off"):
        registry.choose(Source(packed(codec)[:11]))


def test_damage_is_named(codec):
    with pytest.raises(RundebugError, match=f"its {codec.name} data is damaged"):
        Source(packed(codec)[:10] + b"\xff" * 9999)


def test_a_bomb_is_refused(codec, monkeypatch):
    monkeypatch.setattr(limits, "SMALL_BYTES", 10_000)
    with pytest.raises(RundebugError, match="limit of 200 times"):
        Source(packed(codec, b"\n{}" * 100_000))


@pytest.mark.parametrize("filler", [b"{},", b"[],"])
def test_a_flood_of_values_is_refused_before_it_is_parsed(codec, filler):
    with pytest.raises(RundebugError, match="values for each byte"):
        Source(packed(codec, b'{"messages":[' + filler * 300_000 + b"0]}"))
