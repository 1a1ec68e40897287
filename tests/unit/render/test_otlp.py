import json

import pytest

from rundebug.workbench import Workbench
from support import HERMES
from support.formats import EDITS, FAILS, genai, imported, kinds, otlp
from support.otlp import parse_otlp

TRACES = ["false_success", "max_iterations", "subagent_failed", "killed_mid_tool", "ok_polling"]


def exported(workbench, run, home):
    (path,) = workbench.export(run, home / "out.otlp.json")
    return path


def spans_in(path):
    return json.loads(path.read_text())["resourceSpans"][0]["scopeSpans"][0]["spans"]


def gist(diagnosis):
    cited = [(each.kind, [at.step for at in each.evidence]) for each in diagnosis.hypotheses]
    return diagnosis.verdict, cited, diagnosis.totals


@pytest.fixture
def spans(workbench, home):
    (run,) = workbench.import_file(HERMES / "subagent_failed.jsonl", keep="full")
    return spans_in(exported(workbench, run, home))


def test_opentelemetry_proto_parses_it_strictly(spans):
    request = parse_otlp(json.dumps(otlp(*spans)))

    parsed = {span.span_id: span for span in request.resource_spans[0].scope_spans[0].spans}
    assert len(parsed) == len(spans)
    assert {(len(span.trace_id), len(span.span_id)) for span in parsed.values()} == {(16, 8)}
    for span in list(parsed.values())[1:]:
        parent = parsed[span.parent_span_id]
        assert parent.start_time_unix_nano <= span.start_time_unix_nano
        assert span.start_time_unix_nano <= span.end_time_unix_nano <= parent.end_time_unix_nano


def test_a_subagent_hangs_under_the_call_that_started_it(spans):
    by_name = {span["name"]: span for span in spans}

    call = by_name["execute_tool delegate_task"]
    assert by_name["invoke_agent subagent-1"]["parentSpanId"] == call["spanId"]
    assert call["status"]["code"] == 2


def test_ids_are_the_same_from_another_store(spans, tmp_path):
    other = Workbench(tmp_path / "store")
    (run,) = other.import_file(HERMES / "subagent_failed.jsonl", keep="full")

    again = spans_in(exported(other, run, tmp_path))
    assert [span["spanId"] for span in again] == [span["spanId"] for span in spans]


@pytest.mark.parametrize("keep", ["metadata", "evidence", "excerpts", "full"])
@pytest.mark.parametrize("name", TRACES)
def test_it_reads_back_with_the_same_diagnosis(workbench, home, name, keep):
    (run,) = workbench.import_file(HERMES / f"{name}.jsonl", keep=keep)
    (back,) = workbench.import_file(exported(workbench, run, home))

    assert back.format == "otel"
    assert gist(workbench.explain(back)) == gist(workbench.explain(run))


def test_the_genai_names_alone_tell_the_run(workbench, home):
    (run,) = imported(workbench, *genai([EDITS, FAILS], "All tests pass."))
    spans = spans_in(exported(workbench, run.id, home))
    for span in spans:
        span["attributes"] = [at for at in span["attributes"] if "rundebug" not in at["key"]]
    (plain,) = imported(workbench, otlp(*spans))

    assert kinds(plain) == kinds(run)
    assert gist(workbench.explain(plain.id))[:2] == gist(workbench.explain(run.id))[:2]
    assert workbench.explain(plain.id).totals.input_tokens == 300
