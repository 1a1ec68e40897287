import json

import pytest

from rundebug import RundebugError, Source
from rundebug.adapters import limits, records

A, B, C = {"a": 1}, {"b": "line\u2028separator"}, {"c": [1, 2]}


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def read(text):
    source = Source(text if isinstance(text, bytes) else text.encode())
    found = [(record.value, record.line, record.pointer) for record in source.records()]
    return found, [gap.kind for gap in source.gaps()]


@pytest.fixture(autouse=True, params=[3, 1 << 20])
def any_chunk_size(request, monkeypatch):
    monkeypatch.setattr(records, "CHUNK", request.param)


def test_records_are_split_at_line_feeds_only():
    assert read(lines(A, B)) == ([(A, 1, ""), (B, 2, "")], [])


def test_two_records_can_share_a_line():
    assert read(json.dumps(A) + lines(C)) == ([(A, 1, ""), (C, 1, "")], [])


def test_a_pretty_printed_record_is_placed_at_its_first_line():
    text = "\n" + json.dumps(C, indent=2) + "\n" + json.dumps(A, indent=2)
    assert read(text) == ([(C, 2, ""), (A, 8, "")], [])


def test_the_elements_of_an_array_are_records():
    assert read(json.dumps([A, C], indent=1)) == ([(A, 1, "/0"), (C, 1, "/1")], [])


@pytest.mark.parametrize(
    "junk", ["[INFO] started", "42", '{"cut": "in a str', '{"cut":', '{"cut": [', "9" * 5000]
)
def test_a_broken_line_costs_only_itself(junk):
    found, gaps = read(lines(A) + junk + "\n" + lines(B, C))
    assert (found, gaps) == ([(A, 1, ""), (B, 3, ""), (C, 4, "")], ["skipped_lines"])


def test_a_line_cut_inside_a_character_is_damage_and_no_other_encoding():
    cut = '{"name": "é'.encode()[:-1]
    found, gaps = read(lines(A).encode() + cut + b"\n" + lines(C).encode() + cut)
    assert (found, gaps) == ([(A, 1, ""), (C, 3, "")], ["skipped_lines", "cut_off"])


def test_the_zeros_that_a_crash_leaves_are_passed_over():
    assert read(lines(A) + "\0" * 50 + lines(C))[0] == [(A, 1, ""), (C, 2, "")]


def test_a_cut_off_array_keeps_its_whole_elements():
    found, gaps = read(json.dumps([A, B, C], indent=2)[:-12])
    assert (found, gaps) == ([(A, 2, ""), (B, 5, "")], ["skipped_lines", "cut_off"])


def test_a_sound_record_in_another_encoding_is_refused():
    with pytest.raises(RundebugError, match="not UTF-8"):
        read('{"a": 1}\n{"name": "café"}\n'.encode("cp1252"))


def test_a_growing_file_reads_the_same_on_every_pass(tmp_path):
    path = tmp_path / "run.jsonl"
    path.write_text(lines(A))
    source = Source(path)
    path.write_text(lines(A, C))
    assert [record.value for record in source.records()] == [A]


def test_a_part_is_opened_only_on_request_and_inside_the_folder(tmp_path):
    folder = tmp_path / "session"
    folder.mkdir()
    for path in (folder / "run.jsonl", folder / "child.jsonl", tmp_path / "outside.jsonl"):
        path.write_text(lines(A))
    (folder / "link.jsonl").symlink_to(tmp_path / "outside.jsonl")
    asked = Source(folder / "run.jsonl", subagents=True)
    assert next(asked.part(folder / "child.jsonl").records()).at().part == "subagent-1"
    assert asked.part(folder / "link.jsonl") is None
    assert asked.part(folder / ".." / "outside.jsonl") is None
    assert Source(folder / "run.jsonl").part(folder / "child.jsonl") is None


def test_a_last_line_that_is_no_json_does_not_mean_that_the_file_is_cut_off():
    assert read(lines(A) + "done") == ([(A, 1, "")], ["skipped_lines"])


@pytest.mark.parametrize("line", [b"{}", b"[]", b"1", b"{x"])
def test_a_flood_of_useless_lines_is_refused(line, monkeypatch):
    monkeypatch.setattr(limits, "USELESS_RECORDS", 100)
    useful, useless = b'{"type": "a record that says something"}\n', line + b"\n"

    assert len(list(Source((useful + useless) * 200).records())) >= 200
    with pytest.raises(RundebugError, match="nearly all of its records"):
        list(Source(useful + useless * 200).records())
