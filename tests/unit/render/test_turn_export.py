"""`export --turn`."""

import json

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


def test_a_long_range_is_shortened_to_fit_an_issue(cli, tmp_path):
    store(
        tmp_path, [person("Go on. " + "é " * 3000), agent("Done. " + "ü " * 3000)] * 40, keep="full"
    )
    text = cli("export", "last", "--turn", "1-40", "--with-prompts", "--out", "-").stdout
    assert 20_000 < len(text.encode()) <= 65_536
    assert "was shortened" in text


def test_a_turn_reads_back_and_says_that_it_is_part_of_a_run(export, tmp_path):
    debugger = Debugger()
    [path] = debugger.export("last", tmp_path / "turn.py", turn=4)
    again = debugger.explain(*debugger.import_file(path))
    assert (again.verdict, again.totals.steps) == ("failed", 4)
    assert "only turn 4 of 4" in again.gaps[0].statement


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
