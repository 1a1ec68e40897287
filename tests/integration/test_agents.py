"""What must hold alike for OpenCode, Copilot CLI, Pi, Cursor, Cline and Droid."""

import json

import pytest

from support import CORPUS, needs_corpus
from support.agents import AGENTS, WITH_RESULTS, Prompt, cline, opencode
from support.formats import EDITS, FAILS, PASSES, gaps, imported

CLAIM = "I fixed the sum, and all tests pass."


def each(writers):
    return pytest.mark.parametrize("write", writers, ids=lambda write: write.__name__)


def explain(workbench, records):
    (run,) = imported(workbench, *records)
    return workbench.explain(run.id)


@each(WITH_RESULTS)
@pytest.mark.parametrize(
    ("work", "verdict"), [([FAILS, EDITS, PASSES], "no_findings"), ([EDITS, FAILS], "failed")]
)
def test_a_claim_is_held_against_the_last_check(workbench, write, work, verdict):
    diagnosis = explain(workbench, write([Prompt("Make the tests pass."), *work, CLAIM]))

    assert (diagnosis.format, diagnosis.verdict) == (write.__name__, verdict)


@each(AGENTS)
@pytest.mark.parametrize(
    ("reaction", "incidents"),
    [("It still doesn't work, same error.", [(1, "not_working")]), ("Thanks. Now the docs.", [])],
)
def test_the_person_s_reaction_makes_an_incident(workbench, write, reaction, incidents):
    first = [Prompt("Fix the sum."), EDITS, "I fixed the sum."]
    diagnosis = explain(workbench, write([*first, Prompt(reaction), EDITS, PASSES, "Done."]))

    assert [(incident.turn, incident.kind) for incident in diagnosis.incidents] == incidents


@each(AGENTS)
def test_a_record_of_an_unknown_type_is_a_gap(workbench, write):
    records, novel = write([Prompt("Go"), PASSES, "Done."]), {"type": "session.novel", "role": "x"}
    (before,) = imported(workbench, *records)
    (records[0]["messages"] if write in (opencode, cline) else records).insert(1, novel)
    (after,) = imported(workbench, *records)

    assert set(gaps(after)) - set(gaps(before)) == {"unknown_records"}
    assert len(after.steps) == len(before.steps)


@needs_corpus
def test_other_peoples_sessions_have_the_expected_counts_and_raise_no_alarm(workbench):
    for name, wanted in json.loads((CORPUS / "expected-more.json").read_text())["files"].items():
        (run,) = workbench.import_file(CORPUS / name, keep="metadata")
        diagnosis, tokens = workbench.explain(run), wanted["tokens"] or {}

        totals = diagnosis.totals
        counted = (totals.tool_calls, totals.input_tokens, totals.output_tokens)
        assert counted == (wanted["tool_calls"], tokens.get("input_total"), tokens.get("output"))
        assert diagnosis.verdict not in ("failed", "stalled"), name
        assert "unknown_records" not in {gap.kind for gap in diagnosis.gaps}, name
