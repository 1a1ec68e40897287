"""`timeline`, `replay`, `cost` and the exports that people read, on real Hermes traces."""

import json
import re
from itertools import islice

import pytest

from rundebug.cli.views import _keys
from rundebug.core.render.terminal.interactive import screenful, state_at
from rundebug.core.render.terminal.layout import Screen
from support import HERMES
from support.diagnosed import report_of
from support.pages import long_run
from support.runs import prompt, reply, shell, write_trace

LIED = HERMES / "false_success.jsonl"
VIEWS = [
    ("timeline",),
    ("timeline", "--gantt"),
    ("timeline", "--step", 6),
    ("timeline", "--touching", "tax.py"),
    ("replay",),
    ("cost",),
]


def visited(cli, *commands):
    output = cli("replay", LIED, "--interactive", input="\n".join(commands) + "\n").stdout
    return [int(number) for number in re.findall(r"^Step (\d+) of", output, re.MULTILINE)], output


@pytest.mark.parametrize("keep", ["metadata", "evidence", "excerpts", "full"])
def test_every_view_works_at_every_level_as_plain_text_and_as_json(cli, keep):
    cli("import", HERMES / "subagent_failed.jsonl", "--keep", keep)
    for name, *options in VIEWS:
        result = cli(name, "last", *options)
        assert (result.exit_code, "\x1b" in result.stdout) == (0, False)
        assert ("--keep full" in result.stdout) == (keep != "full" and name != "cost")
        assert json.loads(cli(name, "last", *options, "--json").stdout)["totals"]["steps"] == 13


def test_a_subagent_is_drawn_under_its_call(cli):
    output = cli("timeline", HERMES / "subagent_failed.jsonl").stdout
    assert re.search(r"6 delegate_task.*┌ Subagent 1  2 calls.* 7 │ prompt", output, re.DOTALL)


def test_a_step_shows_its_source_its_text_and_why_it_is_cited(cli):
    cli("import", LIED, "--keep", "full")
    output = cli("timeline", "last", "--step", 10).stdout
    for wanted in ("line 1 /messages/18", "command: pytest -q 2>&1 | tail -8", "1 failed", "Cited"):
        assert wanted in output


@pytest.mark.parametrize(
    "words",
    [
        ("timeline", "--step", 13),
        ("timeline", "--step", 0),
        ("timeline", "--only", "nonsense"),
        ("replay", "--from", 13),
        ("replay", "--from", 5, "--to", 4),
        ("replay", "--to", 0),
    ],
)
def test_a_step_that_is_not_there_is_refused(cli, words):
    result = cli(words[0], LIED, *words[1:])
    assert (result.exit_code, result.stdout) == (2, "")


def test_a_gantt_bar_is_as_long_as_its_call(cli, tmp_path):
    quick, slow = shell("ls", time=100), shell("make", time=110)
    quick["result"]["time"], slow["result"]["time"] = 110, 140
    trace = write_trace(tmp_path / "run.jsonl", prompt(time=100), quick, slow, reply(time=140))
    short, long = map(len, re.findall("█{2,}", cli("timeline", trace, "--gantt").stdout))
    assert long == 3 * short


def test_a_gantt_without_times_says_so(cli, tmp_path):
    trace = write_trace(tmp_path / "run.jsonl", prompt(), reply())
    assert "records no times" in cli("timeline", trace, "--gantt").stdout


def test_replay_plays_the_range_asked_for(cli, tmp_path):
    steps = json.loads(cli("replay", LIED, "--from", 3, "--to", 5, "--json").stdout)["steps"]
    assert [step["step"] for step in steps] == [3, 4, 5]
    cli("replay", LIED, "--from", 10, "--to", 10, "--out", tmp_path / "replay.py")
    script = (tmp_path / "replay.py").read_text()
    assert ("tail -8" in script, "wc -l" in script) == (True, False)


def test_interactive_replay_follows_commands_from_a_pipe(cli):
    steps, _ = visited(cli, "", "n", "b", "f", "f", "F", "/TAIL -8", "?readme", "12", "C", "q", "n")
    assert steps[:-1] == [1, 2, 3, 2, 5, 6, 5, 10, 9, 12]
    assert steps[-1] == 10


def test_interactive_replay_stays_where_a_command_leads_nowhere(cli):
    steps, output = visited(cli, "b", "99", "/no such text", "rm -rf")
    assert steps == [1]
    for refusal in ("No earlier step", "from 1 to 12", "No later match", "not a command"):
        assert refusal in output


def test_interactive_replay_shows_the_state(cli):
    _, output = visited(cli, "8", "s")
    assert re.search(r"Changed +\S*invoicer/invoice.py +step 7", output)
    assert "1 failed at step 6, edited since" in output
    assert "estimated from sizes" in output


def test_the_report_has_the_answer_its_proof_and_its_digest(cli, workbench, tmp_path):
    cli("export", LIED, "--out", tmp_path / "report.md")
    report = (tmp_path / "report.md").read_text()
    assert re.match(r"# Run \w+: failed\n", report)
    for wanted in ("all tests pass", "tail -8", "**Check:**", "## Timeline", "redacted"):
        assert wanted in report
    assert workbench.load("last").digest in report
    assert "\\" not in report


def test_keys_that_arrive_together_are_taken_one_by_one(monkeypatch):
    pressed = iter(["\x1b[C\x1b[C\x1b[D", "f", "/two words\r", "12\r"])
    monkeypatch.setattr("click.getchar", lambda: next(pressed))
    assert list(islice(_keys(), 6)) == ["n", "n", "b", "f", "/two words", "12"]


@pytest.mark.parametrize("height", [12, 18, 50])
def test_a_replayed_step_fills_the_terminal_and_no_more(height):
    run = long_run(3, 10)
    whole = report_of(run)
    lines = screenful(whole, whole.entries[1], state_at(run, 2), 80, height)
    assert height / 2 < len(Screen(lines).plain(80).splitlines()) <= height


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("errors", ["failed"]), ("Edits,check", ["edit", "check"]), ("replies", ["reply"])],
)
def test_kinds_are_taken_as_people_type_them(cli, typed, meant):
    trace = HERMES / "false_success.jsonl"
    shown = cli("timeline", trace, "--only", typed).stdout
    assert shown == cli("timeline", trace, *(f"--only={kind}" for kind in meant)).stdout
    assert "\n0 of" not in shown


def test_no_color_leaves_no_style_at_all(cli, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b" in cli("explain", HERMES / "false_success.jsonl").stdout
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in cli("explain", "last").stdout
