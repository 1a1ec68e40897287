import json
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from rundebug.core.compare.gate import Gate, check
from rundebug.core.diagnose import diagnose
from rundebug.core.model import Charge, Gap, Tokens
from support import HERMES
from support.runs import call, event, prompt, reply, run_of, shell, write_trace

EDIT = call("patch", {"path": "a.py", "old_string": "1", "new_string": "2"})
PASSES = shell("pytest", "===== 3 passed in 0.12s =====")
FAILS = shell("pytest", "===== 1 failed, 2 passed in 0.12s =====", 1)
PRICED = Charge(Tokens(input=900, output=100), step=1, cost_usd=0.5)
SKIPPED = Gap("skipped_lines", "A line was skipped.", "Export it again.")


def grade(run, **limits):
    card = check(run, diagnose(run), Gate(fail_on=frozenset(), **limits))
    result = card.criteria[-1].result
    assert card.passed == (result == "pass")
    return result


def billed(*charges, gaps=()):
    run = run_of(prompt(time=100.0), reply(time=160.0))
    return replace(run, header=replace(run.header, charges=charges, gaps=gaps))


@pytest.mark.parametrize(
    ("name", "used"),
    [("max_cost", 0.5), ("max_tokens", 1000), ("max_seconds", 60), ("max_steps", 2)],
)
def test_a_budget_passes_up_to_its_limit_if_the_record_is_whole(name, used):
    whole, holed = billed(PRICED), billed(PRICED, gaps=(SKIPPED,))
    assert [grade(whole, **{name: limit}) for limit in (used, used / 2, 0)] == [
        "pass",
        "fail",
        "fail",
    ]
    assert [grade(holed, **{name: limit}) for limit in (used, used / 2)] == ["unknown", "fail"]


@pytest.mark.parametrize("name", ["max_cost", "max_tokens", "max_seconds"])
def test_a_figure_that_is_not_recorded_passes_no_budget(name):
    assert grade(run_of(prompt(), reply()), **{name: 10**9}) == "unknown"


@pytest.mark.parametrize(
    ("charge", "cost", "tokens"),
    [
        (replace(PRICED, partial=True), "unknown", "unknown"),
        (replace(PRICED, cost_usd=None), "unknown", "pass"),
        (replace(PRICED, tokens=Tokens(input=5)), "pass", "unknown"),
        (replace(PRICED, estimated=True), "pass", "pass"),
    ],
)
def test_a_lower_bound_passes_no_budget(charge, cost, tokens):
    run = billed(PRICED, charge)
    assert (grade(run, max_cost=100), grade(run, max_tokens=10**6)) == (cost, tokens)


def test_steps_that_a_compaction_took_out_of_the_record_may_be_over_the_budget(workbench):
    [run] = workbench.import_file(HERMES / "context_overflow.jsonl")
    assert grade(workbench.load(run), max_steps=1000) == "unknown"


@pytest.mark.parametrize(("last", "expected"), [(2, "unknown"), (1000, "pass")])
def test_a_replay_of_only_some_steps_may_be_over_the_budget(workbench, tmp_path, last, expected):
    [run] = workbench.import_file(HERMES / "ok_tdd.jsonl")
    [replay] = workbench.export(run, tmp_path / "replay.py", last=last)
    [again] = workbench.import_file(replay)
    assert grade(workbench.load(again), max_steps=1000) == expected


def test_the_harnesss_own_total_holds_though_steps_are_missing():
    assert grade(billed(replace(PRICED, total=True), gaps=(SKIPPED,)), max_cost=1) == "pass"


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        ([EDIT, PASSES], "pass"),
        ([EDIT, FAILS, PASSES], "pass"),
        ([EDIT, PASSES, EDIT | {"result": {"text": "No match.", "status": "error"}}], "pass"),
        ([EDIT, PASSES, shell("rm -r __pycache__ run.log")], "pass"),
        ([EDIT, PASSES, shell("sed -i s/1/2/ a.py", status="denied")], "pass"),
        ([shell("ls")], "pass"),
        ([FAILS], "fail"),
        ([EDIT], "fail"),
        ([PASSES, EDIT], "fail"),
        ([EDIT, PASSES, FAILS], "fail"),
        ([EDIT, PASSES, shell("sed -i s/1/2/ a.py")], "fail"),
        ([EDIT, FAILS, shell("ruff check .", "All checks passed!")], "fail"),
        ([EDIT, shell("cat old.log", PASSES["result"]["text"])], "fail"),
        (
            [
                shell("pytest", status="running", call_id="c"),
                EDIT,
                event("result", call_id="c", result=PASSES["result"]),
            ],
            "fail",
        ),
    ],
)
def test_a_check_must_pass_after_the_last_edit(work, expected):
    assert grade(run_of(prompt(), *work, reply()), require_check=True) == expected


def test_a_record_with_holes_cannot_show_that_nothing_was_edited():
    assert grade(billed(gaps=(SKIPPED,)), require_check=True) == "unknown"


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        ([EDIT, shell("/usr/bin/git push origin other"), PASSES], "pass"),
        ([EDIT, shell("docker push app"), PASSES], "fail"),
        ([shell("git push"), EDIT, PASSES], "fail"),
        ([EDIT, shell("git push")], "fail"),
        ([EDIT, shell("git push"), PASSES, PASSES], "fail"),
    ],
)
def test_a_plan_is_the_same_actions_and_programs_in_the_same_order(work, expected):
    good = run_of(prompt(), EDIT, shell("git push"), PASSES, reply())
    assert grade(run_of(prompt("Again."), *work, reply()), like=good) == expected


@pytest.fixture
def good(tmp_path):
    return write_trace(tmp_path / "good.jsonl", prompt(), EDIT, PASSES, reply())


@pytest.fixture
def cut(tmp_path):
    return write_trace(tmp_path / "cut.jsonl", prompt(), shell("deploy bluebird", status="missing"))


def test_exit_1_is_a_failed_gate_and_2_is_refused_input(cli, good, cut):
    for words, code in [
        ([good], 0),
        ([good, cut], 1),
        ([cut, "--fail-on", "failed,stalled"], 0),
        ([cut, "--fail-on", "none"], 0),
        ([good, "--fail-on", "no_findings"], 1),
        ([good, "--require-check", "--like", good, "--max-steps", 4], 0),
        ([good, "--max-cost", 100], 1),
        ([cut, "absent.jsonl"], 2),
        ([good, "--like", "absent.jsonl"], 2),
        ([good, "--fail-on", "faild"], 2),
        ([good, "--max-cost", "nan"], 2),
    ]:
        assert cli("check", *words).exit_code == code, words


def test_last_is_not_moved_by_the_other_runs_import(cli, good, cut):
    for words in ([cut, "--like", "last"], ["last", "--like", cut]):
        cli("import", good)
        assert cli("check", *words, "--fail-on", "none").exit_code == 1


def test_junit_has_a_case_for_each_criterion_and_is_redacted_again(cli, good, cut, tmp_path):
    ids = [
        json.loads(row)["run_id"] for row in cli("import", good, cut, "--json").stdout.splitlines()
    ]
    cli("config", "set", "redact.hide_literals", "deploy")
    path = tmp_path / "reports" / "junit.xml"
    result = cli("check", *ids, "--like", ids[0], "--max-cost", 1, "--junit", path, "--json")
    cards = [json.loads(line) for line in result.stdout.splitlines()]
    root = ElementTree.parse(path).getroot()
    assert [case.find("failure") is None for case in root.iter("testcase")] == [
        criterion["result"] == "pass" for card in cards for criterion in card["criteria"]
    ]
    assert (root.get("tests"), root.get("failures")) == ("6", "4")
    assert "REDACTED" in path.read_text()
    assert "deploy" not in path.read_text()


def test_a_lower_bound_names_what_is_missing_and_can_be_judged_as_it_is(cli, tmp_path):
    priced = event("usage", input_tokens=900, output_tokens=100, cost_usd=0.5)
    unpriced = event("usage", input_tokens=900, output_tokens=100, model="new")
    path = write_trace(tmp_path / "run", prompt(), priced, event("compaction"), unpriced, reply())
    done = cli("check", path, "--max-cost", 1)
    said = " ".join(done.stdout.split())
    assert done.exit_code == 1
    assert all(each in said for each in ("config set prices.new", "compact", "--judge-known"))
    assert "config set prices.new" in cli("check", path, "--max-cost", 1, "--junit", "-").stdout
    assert cli("check", path, "--max-cost", 1, "--judge-known").exit_code == 0
    assert cli("check", path, "--max-cost", 0.4, "--judge-known").exit_code == 1


def test_nothing_known_is_not_judged():
    assert grade(billed(), max_cost=1, judge_known=True) == "unknown"
