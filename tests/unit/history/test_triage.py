import json

import pytest

from rundebug.core.history.summary import Summary, TopHypothesis
from rundebug.core.history.triage import triage
from rundebug.core.model import FailureClass, Keep, Totals, Verdict
from rundebug.core.render.terminal.recurring import render_triage
from support.runs import prompt, reply, shell, write_trace


def ended(verdict="failed", cause=None, message=None, kind="unrecovered", cost=None):
    totals = Totals(2, 1, 1, None, None, None, None, cost, False, False, None)
    trouble = TopHypothesis(kind, kind.capitalize(), 2, cause and FailureClass(cause), message)
    known = "abcdabcd", "v1", Keep.EVIDENCE, 0, Verdict(verdict), "So.", totals, trouble, None
    return Summary(*known, signature=trouble.signature()[0])


def test_one_missing_command_is_one_group_whatever_the_shell_or_the_symptom():
    [group] = triage(
        [
            ended(
                "failed", "missing_program", "bash: line 1: terraform: command not found", cost=1
            ),
            ended("stalled", "missing_program", "sh: 1: terraform: not found", "loop", cost=2),
            ended("failed", "missing_program", "zsh: command not found: terraform"),
        ]
    )
    assert (group.kind, group.signature, group.count) == ("missing_program", "terraform", 3)
    screen = render_triage([group], 5, 10, "rundebug").plain()
    assert "Missing program: terraform" in screen
    assert "2 failed · 1 stalled · at least $3.00" in screen


@pytest.mark.parametrize(
    ("cause", "first", "second", "groups"),
    [
        ("missing_program", "jq: command not found", "yq: command not found", 2),
        ("not_found", "cat: /a/p/x.yml: No such file", "cat: /b/q/x.yml: No such file", 1),
        ("other", "job 41 died at 10:02:03", "job 7 died at 23:59:59", 1),
        ("other", "no user [REDACTED:email#1]", "no user [REDACTED:email#12]", 1),
        ("other", "the lamp is cold", "the oven is hot", 2),
        ("context_overflow", "prompt is too long", "maximum context length exceeded", 1),
        ("quota", None, None, 1),
    ],
)
def test_failures_are_alike_but_for_what_varies_between_runs(cause, first, second, groups):
    assert len(triage([ended("failed", cause, first), ended("failed", cause, second)])) == groups


def test_a_group_with_no_subject_shows_its_message_as_it_was_written():
    groups = triage([ended("failed", "quota", "HTTP 429: Slow down")])
    assert "HTTP 429: Slow down" in render_triage(groups, 1, 10, "rundebug").plain()


def test_the_worst_come_first_and_healthy_runs_not_at_all():
    runs = [
        *[ended("no_findings", kind="healthy")] * 9,
        *[ended("expensive", kind="waste", cost=50)] * 5,
        *[ended("unfinished", kind="cut")] * 4,
        ended("failed", kind="cheap", cost=1),
        ended("failed", kind="dear", cost=9),
        *[ended("stalled", kind="loop")] * 2,
    ]
    groups = triage(runs)
    assert [group.kind for group in groups] == ["loop", "dear", "cheap", "cut", "waste"]
    assert groups[0].totals.cost_usd is None


def test_a_folder_of_traces_is_triaged_with_an_example_to_open(cli, workbench, tmp_path):
    for day in range(3):
        missing = shell(f"terraform plan -out day{day}", "bash: terraform: command not found", 127)
        events = [prompt("Plan the change."), missing, reply("I could not run the plan.")]
        write_trace(tmp_path / f"{day}.jsonl", *events)
    write_trace(tmp_path / "fine.jsonl", prompt(), shell("ls", "a.py"), reply("There is a.py."))
    cli("import", tmp_path)
    group, last_turns = map(json.loads, cli("triage", "--json").stdout.splitlines())
    assert (last_turns["source"], last_turns["count"]) == ("incident", 3)
    assert (group["kind"], group["signature"], group["count"]) == (
        "missing_program",
        "terraform",
        3,
    )
    example = workbench.explain(group["example"]["run_id"])
    assert example.hypotheses[0].evidence[0].step == group["example"]["step"] == 2
    assert cli("triage").stdout.startswith("3 of 4 stored runs had trouble, in 1 way.")
