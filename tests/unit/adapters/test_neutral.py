import hashlib

from rundebug.core.model import totals_of
from support.formats import imported, kinds, neutral_run


def tool(name, status, **fields):
    return {"event_kind": "tool_call", "name": name, "reported_status": status, **fields}


def test_a_start_and_the_result_that_points_back_to_it_are_one_call(workbench):
    starts = tool("Bash", "unknown"), tool("Read", "unknown")
    result = tool(None, "failed", causal_parents=["e0"], reported_error="no such file")
    (run,) = imported(workbench, neutral_run("unknown", *starts, result), format="v1")

    assert [(step.tool, step.status) for step in run.steps] == [
        ("Bash", "error"),
        ("Read", "missing"),
    ]


def test_calls_with_different_references_are_no_loop(workbench):
    digests = (hashlib.sha256(bytes(index)).hexdigest() for index in range(10))
    calls = [tool("Read", "ok", arguments_ref=f"sha256:{digest}") for digest in digests]
    (run,) = imported(workbench, *neutral_run("completed", *calls))

    diagnosis = workbench.explain(run.id)
    assert (diagnosis.verdict, diagnosis.findings) == ("no_findings", ())


def test_only_the_last_provider_error_ends_the_attempt(workbench):
    error = {"event_kind": "provider_error", "reported_error": "HTTP 429"}
    (run,) = imported(workbench, *neutral_run("failed", error, error))

    assert kinds(run) == "retry error"


def test_a_child_attempt_is_a_subagent_with_its_own_usage(workbench):
    usage = {"input_tokens": 5, "cache_read_tokens": 20, "cost": 0.5, "cost_kind": "estimated"}
    request = {"event_kind": "model_call", "attempt_id": "child", "usage": usage}
    child = {"kind": "attempt", "run_id": "run-0001", "attempt_id": "child", "outcome": "failed"}
    records = neutral_run("completed", request, tool("Read", "ok"))
    (run,) = imported(workbench, *records, child | {"parent_attempt_id": "first"})

    assert [(step.kind, step.agent) for step in run.steps] == [
        ("error", 1),
        ("call", 0),
        ("end", 0),
    ]
    assert (totals_of(run).input_tokens, totals_of(run).cost_estimated) == (25, True)
