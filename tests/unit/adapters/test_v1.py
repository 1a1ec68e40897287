import json

import pytest

from rundebug import RundebugError
from rundebug.schemas import validator
from support import CORPUS, HERMES, ROOT, needs_corpus
from support.runs import event, prompt, reply, shell, write_trace

LEVELS = ["metadata", "evidence", "excerpts", "full"]
FALSE_CLAIM = [prompt(), shell("pytest", "1 failed, 2 passed in 0.1s", 1), reply("All tests pass.")]


def gist(diagnosis):
    claims = (*diagnosis.hypotheses, *diagnosis.findings)
    cited = [(claim.kind, [citation.step for citation in claim.evidence]) for claim in claims]
    return diagnosis.verdict, cited, diagnosis.totals


def assert_reads_back(workbench, trace, folder, names):
    wanted = None
    for keep in LEVELS:
        run = workbench.import_file(trace, keep=keep)[-1]
        wanted = wanted or gist(workbench.explain(run))
        assert gist(workbench.explain(run)) == wanted, keep
        for name in names:
            (path,) = workbench.export(run, folder / name)
            (again,) = workbench.import_file(path, keep="full")
            assert gist(workbench.explain(again)) == wanted, (keep, name)


@pytest.mark.parametrize("trace", sorted(HERMES.iterdir()), ids=lambda path: path.stem)
def test_every_level_and_its_exports_give_one_diagnosis(workbench, trace, tmp_path):
    assert_reads_back(workbench, trace, tmp_path, ["trace.jsonl", "replay.py"])


@needs_corpus
@pytest.mark.parametrize(
    "name", ["claude-code/v1.0.108-inline-sidechains.jsonl", "codex/v0.135-exec.jsonl"]
)
def test_a_real_session_reads_back(workbench, name, tmp_path):
    assert_reads_back(workbench, CORPUS / name, tmp_path, ["trace.jsonl"])


@pytest.mark.parametrize("keep", LEVELS)
def test_our_output_fits_our_schemas(workbench, keep, tmp_path):
    (run,) = workbench.import_file(HERMES / "subagent_failed.jsonl", keep=keep)
    (trace,) = workbench.export(run, tmp_path / "trace.jsonl")
    head, *events = map(json.loads, trace.read_text().splitlines())
    validator("trace-v1").validate(head)
    for each in events:
        validator("event-v1").validate(each)
    validator("diagnosis-v1").validate(workbench.explain(run).as_json())


@pytest.mark.parametrize("name", ["trace.jsonl", "replay.py"])
def test_an_edit_to_the_text_counts(workbench, name, tmp_path):
    (run,) = workbench.import_file(write_trace(tmp_path / "in.jsonl", *FALSE_CLAIM), keep="full")
    assert workbench.explain(run).verdict == "failed"
    (path,) = workbench.export(run, tmp_path / name)
    text = path.read_text().replace("1 failed, 2 passed", "3 passed").replace("error", "ok")
    path.write_text(text.replace('exit_code": 1', 'exit_code": 0').replace("code': 1", "code': 0"))
    assert workbench.explain(workbench.import_file(path)[0]).verdict == "no_findings"


def test_an_export_cannot_be_raised_to_a_level_it_lacks(workbench, tmp_path):
    (run,) = workbench.import_file(HERMES / "ok_tdd.jsonl", keep="metadata")
    (path,) = workbench.export(run, tmp_path / "trace.jsonl")
    assert workbench.load(*workbench.import_file(path, keep="full")).header.keep == "metadata"


def test_events_can_stand_inside_the_header(workbench, tmp_path):
    path = tmp_path / "run.json"
    path.write_text(json.dumps({"schema": "trace-v1", "events": FALSE_CLAIM}, indent=2))
    (best, *_) = workbench.explain(workbench.import_file(path)[0]).hypotheses
    assert (best.evidence[0].line, best.evidence[0].pointer) == (1, "/events/2")


def test_an_event_that_breaks_the_schema_is_a_gap_that_quotes_nothing(workbench, tmp_path):
    path = write_trace(tmp_path / "run.jsonl", prompt(), event("hunter2"), reply())
    gaps = {gap.kind: gap for gap in workbench.explain(workbench.import_file(path)[0]).gaps}
    assert "line 3 (kind enum)" in gaps["skipped_lines"].statement
    assert "hunter2" not in repr(gaps)


def test_a_trace_with_no_sound_event_is_refused(workbench, tmp_path):
    with pytest.raises(RundebugError, match=r"line 2 \(a call needs a tool\)"):
        workbench.import_file(write_trace(tmp_path / "run.jsonl", event("call")))


def test_the_ten_lines_in_the_docs_work(workbench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec((ROOT / "docs" / "adapters.md").read_text().split("```python")[1].split("```")[0], {})
    assert workbench.explain(workbench.import_file("run.jsonl")[0]).verdict == "failed"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# rundebug replay\n", ""),
        ("# rundebug replay\n", "#!/usr/bin/env python3\nraise SystemExit\n"),
        ("STEPS = [", "STEPS: list[dict] = ["),
    ],
)
def test_a_replay_is_read_whatever_was_done_around_its_data(workbench, tmp_path, old, new):
    (run,) = workbench.import_file(write_trace(tmp_path / "run.jsonl", *FALSE_CLAIM))
    (path,) = workbench.export(run, tmp_path / "replay.py")
    path.write_text(path.read_text().replace(old, new, 1))
    (again,) = workbench.import_file(path)
    assert gist(workbench.explain(again)) == gist(workbench.explain(run))


@pytest.mark.parametrize("keep", ["evidence", "full"])
def test_an_edit_that_cannot_count_is_a_gap(workbench, tmp_path, keep):
    def said(path):
        (again,) = workbench.import_file(path)
        return "edited_without_text" in [gap.kind for gap in workbench.explain(again).gaps]

    (run,) = workbench.import_file(write_trace(tmp_path / "run.jsonl", *FALSE_CLAIM), keep=keep)
    (excerpt,) = workbench.export(run, tmp_path / "excerpt.py", first=2)
    (path,) = workbench.export(run, tmp_path / "replay.py")
    assert not said(excerpt)
    assert not said(path)
    path.write_text(path.read_text().replace("All tests pass.", "One test fails."))
    assert said(path) == (keep == "evidence")
