"""`export --turn`."""

import json
import re

import pytest

from rundebug import Debugger
from rundebug.core.render.export import KINDS
from rundebug.schemas import validator
from support import histories, homes
from support.histories import agent, bash, edit, person, store

FAILS = "FAILED test_cart.py::test_total - assert 0\n1 failed in 0.1s"
ADDRESS = "@".join(["ola.berg", "mailbox.org"])
SESSION = [
    *(person("List the plums."), bash(f"ls plums {ADDRESS}x.org"), agent("There are plums.")),
    *(person(f"Add the rate for {ADDRESS}."), edit(), agent("The rate is added.")),
    *(person("it still does not work"), bash("cat quince"), edit(), agent("You're right, sorry.")),
    *(person("Mend the cart."), edit(), bash("pytest", FAILS, 1), agent("All tests pass.")),
]


@pytest.fixture
def export(cli, tmp_path):
    store(tmp_path, SESSION, keep="full")
    return lambda *words: cli("export", "last", "--out", "-", *words)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_holds_one_turn_and_not_the_sessions_verdict(export, kind):
    assert "plums" in export("--as", kind).stdout or kind == "json"
    text = export("--as", kind, "--turn", 2).stdout
    assert "rate is added" in text
    for other in ("plums", "test_cart", "tests pass", "Add the rate", "still does not"):
        assert other not in text


def test_the_diagnosis_has_what_starts_in_the_turns_under_the_same_numbers(export):
    whole, second, last = (
        json.loads(export("--as", "json", *words).stdout)
        for words in ((), ("--turn", 2), ("--turn", "3-4"))
    )
    validator("diagnosis-v1").validate(second)
    assert [each["turn"] for each in second["incidents"]] == [2]
    assert second["incidents"][0]["reaction"]["step"] == whole["incidents"][0]["reaction"]["step"]
    assert (second["verdict"], second["hypotheses"]) == ("no_findings", [])
    assert (second["totals"]["steps"], second["totals"]["input_tokens"]) == (3, 2000)
    assert (last["verdict"], last["hypotheses"]) == ("failed", whole["hypotheses"])


def test_the_markdown_is_a_bug_report(cli, tmp_path):
    store(tmp_path, SESSION)
    [path] = tmp_path.glob("*.jsonl")
    homes.write(
        path, [json.loads(line) | {"version": "2.1.9"} for line in path.read_text().splitlines()]
    )
    text = cli("export", path, "--turn", 2, "--with-prompts", "--out", "-").stdout
    assert text.startswith("# Turn 2 of 4: something went wrong")
    for said in ("claude 2.1.9", "claude-sonnet-4-5", "Add the rate for [REDACTED:email#"):
        assert said in text
    assert "1 value redacted (1 email)" in text


@pytest.mark.parametrize("words", [(), ("--with-prompts",)])
def test_what_was_asked_is_the_request_behind_a_yes(cli, tmp_path, words):
    asked = person("Move the plums to the cart module."), agent("Shall I move the tests too?")
    store(tmp_path, [*SESSION[:3], *asked, person("yes"), edit(), agent("Moved.")])
    text = cli("export", "last", "--turn", 3, "--out", "-", *words).stdout
    assert ("Move the plums" in text, "List the plums" in text) == (bool(words), False)
    assert "Move the plums" in cli("explain", "last", "--turn", 3).stdout


def test_a_long_range_is_shortened_to_fit_an_issue(cli, tmp_path):
    store(
        tmp_path, [person("Go on. " + "é " * 3000), agent("Done. " + "ü " * 3000)] * 40, keep="full"
    )
    text = cli("export", "last", "--turn", "1-40", "--with-prompts", "--out", "-").stdout
    assert 20_000 < len(text.encode()) <= 65_536
    assert "was shortened" in text


def told(found):
    """A diagnosis without what depends on the file that it was read from."""
    said = [
        (
            each.turn,
            each.kind,
            each.statement,
            each.mended_in_turn,
            each.cost_usd,
            cited.step,
            cited.quote,
        )
        for each in (*found.hypotheses, *found.incidents)
        for cited in each.citations()
    ]
    return found.verdict, found.summary, found.totals, said


@pytest.mark.parametrize("name", ["turn.jsonl", "turn.py", "turn.otlp.json"])
@pytest.mark.parametrize("keep", ["metadata", "excerpts", "full"])
@pytest.mark.parametrize(
    ("turn", "verdict"), [(1, "no_findings"), (2, "no_findings"), (4, "failed")]
)
def test_a_turn_reads_back_with_its_numbers_and_its_diagnosis(
    name, keep, turn, verdict, workbench, tmp_path
):
    [run_id] = store(tmp_path, SESSION, keep=keep)
    turns = range(turn, turn + 1)
    [again] = workbench.import_file(
        *workbench.export(run_id, tmp_path / name, turns=turns), keep="full"
    )
    found = workbench.explain(again)
    assert told(found) == told(workbench.shareable(run_id, turns=turns).diagnosis)
    assert found.verdict == verdict
    original = workbench.explain(run_id, turn=turn)
    assert [each.step for each in found.incidents] == [each.step for each in original.incidents]
    assert f"only turn {turn} of 4" in found.gaps[0].statement
    assert workbench.report(again).headline.startswith(f"turn {turn} of 4: ")


def test_a_turn_that_an_export_left_out_is_not_called_quiet(export, cli, tmp_path):
    [path] = Debugger().export("last", tmp_path / "turn.py", turn=1)
    refused = cli("explain", path, "--turn", 4)
    assert (refused.exit_code, "an export of only turn 1" in refused.stderr) == (2, True)
    places = json.loads(cli("explain", path, "--wrong", "--json").stdout)["hypotheses"]
    assert all(each["evidence"][0]["step"] <= 3 for each in places)


def test_a_range_of_steps_reads_back_under_its_numbers_and_not_as_a_failure(export, tmp_path):
    debugger = Debugger()
    [path] = debugger.export("last", tmp_path / "steps.py", first=2, last=5)
    assert "rate is added" not in path.read_text()
    [again] = debugger.import_file(path)
    assert debugger.explain(again).verdict == "no_findings"
    steps = debugger.timeline(again)["steps"]
    assert [(each["step"], each["turn"]) for each in steps if each["paths"]][-1] == (5, 2)


def test_the_replay_of_a_turn_plays_that_turn(export, capsys):
    script = {"__name__": "replay"}
    exec(export("--as", "py", "--turn", 1).stdout, script)
    script["play"](script["RUN"], script["STEPS"])
    assert re.findall(r"^ +([0-9]+)  ", capsys.readouterr().out, re.MULTILINE) == ["1", "2", "3"]


def test_an_edited_turn_counts_and_is_not_judged_by_what_it_lacks(export, workbench, tmp_path):
    path = tmp_path / "turn.py"
    text = export("--as", "py", "--turn", 4).stdout
    path.write_text(text.replace("All tests pass.", "I could not fix the test, it still fails."))
    found = workbench.explain(*workbench.import_file(path))
    assert (found.hypotheses[0].kind, found.incidents[0].turn) == ("failing_check", 4)
    assert "partial" in [gap.kind for gap in found.gaps]


@pytest.mark.parametrize("name", ["trace.jsonl", "replay.py", "trace.otlp.json"])
def test_an_export_of_an_export_still_names_the_original(name, workbench, tmp_path):
    [original] = store(tmp_path, SESSION)
    run = original
    for copy in ("first", "second"):
        [run] = workbench.import_file(*workbench.export(run, tmp_path / f"{copy}.{name}"))
        assert workbench.load(run).header.exported_from == original


def test_only_an_id_of_ours_is_taken_for_the_original(workbench, tmp_path):
    head = {"schema": "trace-v1", "digest": "", "run_id": "the okapi project"}
    homes.write(tmp_path / "own.jsonl", [head, {"kind": "prompt", "text": "Go."}])
    assert (
        workbench.load(*workbench.import_file(tmp_path / "own.jsonl")).header.exported_from is None
    )


@pytest.mark.parametrize(
    ("turn", "said"), [("5", "has no turn 5"), ("0-2", "has no turn 0"), ("3-2", "a range such as")]
)
def test_a_turn_that_is_not_there_is_refused(export, turn, said):
    refused = export("--turn", turn)
    assert (refused.exit_code, said in refused.stderr) == (2, True)


def test_what_the_person_answered_to_a_question_is_left_out(cli, tmp_path):
    asked = histories.tool("AskUserQuestion", {"questions": []}, 'Answered: "the green one"')
    [run_id] = histories.store(tmp_path, histories.task(asked), keep="full")
    export = "export", run_id, "--turn", "1", "--as", "v1", "--out", "-"
    assert "green one" not in cli(*export).stdout
    assert "green one" in cli(*export, "--with-prompts").stdout
