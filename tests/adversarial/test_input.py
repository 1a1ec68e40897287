"""Files as people really have them, files that are no traces, and files past a limit."""

import gzip
import json
import stat

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rundebug import RundebugError
from rundebug.adapters import limits
from rundebug.adapters.source import Source
from support import HERMES
from support.runs import prompt, reply, shell, write_trace

TRACE = HERMES / "subagent_failed.jsonl"
TEXT = TRACE.read_text()
RECORDS = [json.loads(line) for line in TEXT.split("\n") if line]
SAVED = {
    "bom": b"\xef\xbb\xbf" + TEXT.encode(),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "blank lines": ("\n\n" + TEXT.replace("\n", "\n \n")).encode(),
    "no last line feed": TEXT.strip().encode(),
    "pretty-printed": "\n".join(json.dumps(each, indent=2) for each in RECORDS).encode(),
    "array": json.dumps(RECORDS, indent=1).encode(),
    "gzip": gzip.compress(TEXT.encode()),
}
DAMAGED = {
    "log lines": (f"[INFO] exporting\n{TEXT}Exported 2 sessions\n".encode(), "skipped_lines"),
    "still being written": (TEXT.encode() + b'{"id": "next", "sou', "cut_off"),
    "gzip without its end": (gzip.compress(TEXT.encode())[:-8], "cut_off"),
}
BAD = {
    "empty": (b"", "empty"),
    "binary": (bytes(range(256)) * 9, "binary"),
    "utf-16": (TEXT.encode("utf-16"), "UTF-8"),
    "prose": (b"hunter2 is no trace\n", "formats"),
    "other json": (b'{"hunter2": "hunter2"}\n', "formats"),
    "only record cut": (TEXT.encode()[:900], "cut off"),
    "cut before a step": (b'{"schema": "trace-v1", "gaps": [], "events": [{"ki', "cut off"),
    "damaged gzip": (gzip.compress(TEXT.encode())[:20] + b"\xff" * 99, "gzip"),
    "deep": (b'{"a":' * 300 + b"1" + b"}" * 300, "limit of 200"),
    "very deep": (b"[" * 100_000, "limit of 200"),
    "gzip bomb": (gzip.compress(b"\n[]" * 12_000_000), "limit of 200 times"),
    "gzip flood": (gzip.compress(b"{}\n" * 10_000_000), "values for each byte"),
}


def gist(output):
    found = json.loads(output)
    cited = [(each["kind"], each["evidence"][0]["step"]) for each in found["hypotheses"]]
    return found["verdict"], cited, found["totals"], {gap["kind"] for gap in found["gaps"]}


@pytest.fixture
def clean(cli):
    return gist(cli("explain", "--json", TRACE).stdout)


@pytest.mark.parametrize("form", SAVED)
def test_any_way_of_saving_gives_the_clean_result(cli, clean, form, tmp_path):
    (path := tmp_path / "run").write_bytes(SAVED[form])
    assert gist(cli("explain", "--json", path).stdout) == clean
    assert gist(cli("explain", "--json", "-", input=SAVED[form]).stdout) == clean


@pytest.mark.parametrize("form", DAMAGED)
def test_a_loss_is_a_gap(cli, clean, form):
    content, gap = DAMAGED[form]
    *result, gaps = gist(cli("explain", "--json", "-", input=content).stdout)
    assert result == list(clean[:-1])
    assert gap in gaps


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("share", [0.5, 0.7, 0.9])
def test_a_cut_in_the_only_record_leaves_the_steps_before_it(cli, indent, share):
    def calls(text):
        found = json.loads(cli("explain", "--json", "-", input=text).stdout)
        return found["totals"]["tool_calls"], found["verdict"], [g["kind"] for g in found["gaps"]]

    record = json.loads((HERMES / "ok_tdd.jsonl").read_text())
    text = json.dumps(record, indent=indent)
    last = len(json.dumps(record | {"messages": []}, indent=indent))
    count, verdict, gaps = calls(text[: last + int((len(text) - last) * share)])
    assert 0 < count <= calls(text)[0]
    assert verdict == "unfinished"
    assert "cut_off" in gaps


@pytest.mark.parametrize("form", BAD)
def test_bad_input_gets_one_line_and_leaves_no_store(cli, form, tmp_path, home):
    content, cause = BAD[form]
    (path := tmp_path / "run").write_bytes(content)
    done = cli("import", path)
    (line,) = done.stderr.splitlines()
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in line.removeprefix(f"Error: {path}")
    assert "hunter2" not in line
    assert not (home / "rundebug").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["explain", "absent.jsonl"], "no such file"),
        (["explain", HERMES], "folder"),
        (["explain", "0123abcd"], "run"),
        (["import", TRACE, "--format", "nonsense"], "hermes"),
        (["export", TRACE, "--out", TRACE / "report.md"], "cannot write"),
        (["export", TRACE, "--out", TRACE], "being read"),
        (["export", TRACE, "--out", "report.doc"], "--as"),
    ],
)
def test_a_refusal_names_its_cause(cli, words, cause):
    done = cli(*words)
    (line,) = done.stderr.splitlines()
    assert done.exit_code == 2
    assert cause in line


def test_one_refused_file_does_not_stop_the_others(cli):
    done = cli("explain", "--json", "absent.jsonl", TRACE)
    assert (done.exit_code, json.loads(done.stdout)["source"]) == (2, TRACE.name)


def test_a_file_past_the_limit_is_refused_unread(workbench, tmp_path):
    with (path := tmp_path / "huge").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(RundebugError, match="limit of 2 GB"):
        workbench.import_file(path)


def test_a_record_past_the_limit_is_refused(workbench, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 1000)
    with pytest.raises(RundebugError, match="one record is larger"):
        workbench.import_file(TRACE)


@pytest.mark.parametrize("view", ["explain", "timeline", "replay", "import", "list"])
def test_trace_text_cannot_drive_the_terminal(cli, view, tmp_path):
    text = "a\x1b[2Jb\x1b]0;title\x07c\x9b1Ad\u202ee\x08f"
    events = [prompt(text), shell(text, f"error: {text}", 1, call_id=text), reply(text)]
    path = write_trace(tmp_path / "\x1b[2J.jsonl", *events)
    cli("import", path, "--keep", "full")
    output = cli(view, *([] if view == "list" else [path, "--keep", "full"])).output
    assert output
    assert not set(output) & set("\x1b\x07\x9b\u202e\x08")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(TEXT)), st.integers(0, 200), st.binary(max_size=8))
def test_damage_anywhere_gives_a_diagnosis_or_a_refusal(cli, start, length, junk):
    content = TEXT.encode()
    done = cli("explain", "-", input=content[:start] + junk + content[start + length :])
    assert (done.exit_code, bool(done.stdout)) in [(0, True), (2, False)]


def test_exports_are_private_and_name_neither_file_nor_session(cli, tmp_path):
    session = RECORDS[0]["id"]
    path = tmp_path / "telling-name.jsonl"
    path.write_text(TEXT.replace("README tidied", f"Session {session} tidied"))
    for name in ("new/", "new/d.json", "new/t.jsonl"):
        assert cli("export", path, "--keep", "full", "--out", f"{tmp_path}/{name}").exit_code == 0
    written = {each.name: each for each in (tmp_path / "new").iterdir()}
    assert set(written) == {"report.md", "replay.py", "d.json", "t.jsonl"}
    for each in written.values():
        assert stat.S_IMODE(each.stat().st_mode) == 0o600
        assert session not in each.read_text()
        assert "telling-name" not in each.read_text()


def test_a_small_compressed_file_is_read_once_and_a_large_one_is_not_held(tmp_path, monkeypatch):
    path = tmp_path / "trace.jsonl.gz"
    path.write_bytes(SAVED["gzip"])
    small = Source(path)
    monkeypatch.setattr(limits, "SMALL_BYTES", small.size - 1)
    large = Source(path)
    assert [record.value for record in large.records()] == RECORDS

    path.unlink()
    assert [record.value for record in small.records()] == RECORDS
    with pytest.raises(FileNotFoundError):
        large.first()
