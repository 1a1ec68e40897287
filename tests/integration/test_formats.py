"""The same rules, unchanged, on a failing and a healthy run in each format."""

import json
from functools import reduce

import pytest

from rundebug.adapters.registry import FORMATS
from support import CORPUS, DATA, ROOT, needs_corpus
from support.formats import EDITS, FAILS, PASSES, TOKENS_IN, TOKENS_OUT, WRITERS, as_bytes

each_format = pytest.mark.parametrize("write", WRITERS, ids=lambda write: write.__name__)
CLAIM = "I fixed the sum, and all tests pass."


def explain(workbench, tmp_path, records):
    path = tmp_path / "trace"
    path.write_bytes(as_bytes(records))
    (run,) = workbench.import_file(path)
    return workbench.explain(run)


def follow(value, key):
    return value[int(key) if isinstance(value, list) else key]


@each_format
def test_a_run_that_mends_its_test_raises_no_alarm(workbench, tmp_path, write):
    diagnosis = explain(workbench, tmp_path, write([FAILS, EDITS, PASSES], CLAIM))

    assert (diagnosis.format, diagnosis.verdict) == (WRITERS[write], "no_findings")
    totals = diagnosis.totals
    tokens = (None, None) if diagnosis.format == "sharegpt" else (4 * TOKENS_IN, 4 * TOKENS_OUT)
    assert (totals.input_tokens, totals.output_tokens) == tokens
    assert totals.tool_calls == (4 if diagnosis.format == "swe-agent" else 3)  # it calls submit


@each_format
def test_a_run_that_leaves_its_test_failing_has_failed(workbench, tmp_path, write):
    records = write([EDITS, FAILS], CLAIM)
    diagnosis = explain(workbench, tmp_path, records)

    assert diagnosis.verdict == "failed"
    cited = [
        reduce(follow, citation.pointer.split("/")[1:], records[citation.line - 1])
        for claim in (*diagnosis.hypotheses, *diagnosis.findings)
        for citation in claim.evidence
    ]
    assert any(
        "pytest -q" in json.dumps(value) or "1 failed" in json.dumps(value) for value in cited
    )


@pytest.mark.parametrize("name", ["sharegpt_trajectory.jsonl", "hermes_trace_subagent_failed.json"])
def test_real_hermes_runs_that_went_wrong_are_caught_in_its_other_formats(workbench, name):
    (run,) = workbench.import_file(DATA / "hermes" / "samples" / name)

    assert workbench.explain(run).verdict == "failed"


@needs_corpus
def test_counts_on_other_peoples_traces_match_the_expected_ones(workbench):
    own = ("otlp", "otel-other", "langfuse", "atif", "codex-exec-json", "gemini-cli", "swe-agent")
    for name, expected in json.loads((CORPUS / "expected.json").read_text())["files"].items():
        if expected["format"] in (*own, "openhands") and expected["tokens"]:
            runs = workbench.import_file(CORPUS / name, keep="metadata")
            totals = [workbench.explain(run).totals for run in runs]
            counted = [(each.tool_calls, each.input_tokens, each.output_tokens) for each in totals]
            tokens = expected["tokens"]
            wanted = [expected["tool_calls"], tokens["input_total"], tokens["output"]]
            assert list(map(sum, zip(*counted, strict=True))) == wanted, name


def test_the_manual_has_a_row_for_every_format():
    manual = (ROOT / "docs" / "formats.md").read_text()
    rows = "".join(line.split("|")[1] for line in manual.splitlines() if line.startswith("| "))

    assert [name for name in FORMATS if f"`{name}`" not in rows] == []
