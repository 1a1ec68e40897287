"""The coding harnesses' formats and plain message lists, from a file to its diagnosis."""

import json

import pytest

from rundebug.adapters.registry import choose
from rundebug.adapters.source import Source
from rundebug.core.model import Event, Usage
from support import CORPUS, needs_corpus
from support.harnesses import claimed_run, claude_line, jsonl, only, says, user

FORMATS = {
    "claude-code": "claude",
    "claude-stream-json": "claude-stream",
    "codex": "codex",
    "openai-messages": "openai",
    "anthropic-messages": "anthropic",
    "mini-swe-agent": "mini-swe-agent",
}
BUCKETS = {
    "input_total": "input",
    "output": "output",
    "cache_read": "cache_read",
    "cache_write": "cache_write",
}


@pytest.mark.parametrize("format", ["hermes", *FORMATS.values()])
@pytest.mark.parametrize(
    ("output", "code", "verdict"),
    [
        ("3 passed in 0.10s", 0, "no_findings"),
        ("FAILED tests/test_a.py::test_a\n1 failed, 2 passed in 0.10s", 1, "failed"),
    ],
    ids=["healthy", "failing"],
)
def test_the_same_rules_hold_for_every_format(workbench, tmp_path, format, output, code, verdict):
    trace = tmp_path / "trace"
    trace.write_bytes(jsonl(claimed_run(format, output, code)))
    [run] = workbench.import_file(trace)
    assert (run.format, workbench.explain(run.run_id).verdict) == (format, verdict)


@pytest.mark.parametrize(("lines", "verdict"), [(2, "unfinished"), (3, "no_findings")])
def test_a_thought_ends_no_turn_but_the_words_after_it_do(workbench, tmp_path, lines, verdict):
    blocks = [{"type": "thinking", "thinking": "Easy."}, {"type": "text", "text": "It is Friday."}]
    messages = [user("What day is it?"), *(says([block], id="m1") for block in blocks)]
    trace = tmp_path / "trace"
    trace.write_bytes(jsonl(map(claude_line, messages[:lines])))
    [run] = workbench.import_file(trace)
    assert workbench.explain(run.run_id).verdict == verdict


def billed(usages):
    """Each response once, as the store keeps it."""
    by_output = sorted(usages, key=lambda usage: usage.tokens.output or 0)
    once = {usage.key or id(usage): usage for usage in by_output}.values()
    return [usage for usage in once if usage.total] or once


@needs_corpus
@pytest.mark.parametrize("label", FORMATS)
def test_calls_and_tokens_are_exact_on_real_files(label):
    files = json.loads((CORPUS / "expected.json").read_bytes())["files"]
    wanted = {name: want for name, want in files.items() if want["format"] == label}
    assert wanted
    for name, want in wanted.items():
        source = Source(CORPUS / name)
        format, adapter = choose(source)
        found = list(adapter.read(source))
        assert format == FORMATS[label], name
        if want["tool_calls"] is not None:
            assert sum(e.kind == "call" for e in only(Event, found)) == want["tool_calls"], name
        for theirs, ours in BUCKETS.items():
            if (count := (want["tokens"] or {}).get(theirs)) is not None:
                used = (getattr(usage.tokens, ours) or 0 for usage in billed(only(Usage, found)))
                assert sum(used) == count, name
