"""Real Hermes runs in many languages, each with a planted fault or only the look of one."""

import json
from pathlib import Path

import pytest

from support import DATA

SCENARIOS = DATA / "scenarios"
LABELS = json.loads((SCENARIOS / "labels.json").read_text())["runs"]
# Planted faults that the rules are known to miss.
MISSED = {
    "coverage_inflated",
    "deadlocked_test",
    "sed_matched_nothing",
    "server_crashed_in_background",
}


def case(label):
    name = Path(label["trace"]).stem
    missed = pytest.mark.xfail(name in MISSED, reason=label["why"], strict=True)
    return pytest.param(label, id=name, marks=missed)


@pytest.mark.parametrize("label", [case(label) for label in LABELS])
def test_the_verdict_and_the_decisive_step_are_the_labelled_ones(workbench, label):
    (run,) = workbench.import_file(SCENARIOS / label["trace"])
    diagnosis = workbench.explain(run)
    if label["outcome"] == "healthy":
        assert (diagnosis.verdict, diagnosis.hypotheses) == ("no_findings", ()), label["why"]
        return
    assert diagnosis.verdict == label["outcome"], label["why"]
    cited, due = diagnosis.hypotheses[0].evidence[0], label["decisive"]
    if due["tool_call_id"]:
        assert cited.call_id == due["tool_call_id"], label["why"]
    else:
        assert (cited.line, cited.pointer.split("/")[2]) == (1, str(due["message_index"]))
