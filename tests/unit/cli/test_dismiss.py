"""A dismissed incident is gone everywhere, until that is undone."""

import json

import pytest

from rundebug.core.history.rows import rows_of
from support import homes
from support.harnesses import claude_line, returns, says, user, uses
from support.runs import call, prompt, reply, shell, write_trace

TURNS = [
    ("Add VAT to the invoices.", "The invoices now have VAT."),
    ("That does not work, the totals are still 0.", "You're right, my mistake. It is fixed."),
    ("Thanks. What does the report show?", "It shows the totals by month."),
]


@pytest.fixture
def session(home, tmp_path, monkeypatch):
    project = tmp_path / "shop"
    (project / ".git").mkdir(parents=True)
    monkeypatch.chdir(project)

    def write(turns=2):
        records = [
            line
            for number, (asked, answer) in enumerate(TURNS[:turns])
            for line in (claude_line(user(asked)), claude_line(says(answer, id=f"m{number}")))
        ]
        edit = uses("Edit", file_path="a.py", old_string="a", new_string="b")
        records[1:1] = [claude_line(edit), claude_line(returns("Updated."))]
        for second, record in enumerate(records):
            record |= {"sessionId": "a", "cwd": str(project), "timestamp": homes.iso(second)}
        return homes.write(homes.claude_path(home, project, "a"), records, turns)

    return write


@pytest.fixture
def ask(cli):
    return lambda *words: json.loads(cli(*words, "--json").stdout.splitlines()[0])


@pytest.fixture
def turns(ask):
    return lambda *words: [each["turn"] for each in ask("explain", *words)["incidents"]]


def test_it_leaves_the_counts_and_the_screen_and_comes_back(cli, ask, turns, session):
    session()
    assert turns() == [1]
    before = ask("list")
    run_id = before["run_id"]
    assert ask("dismiss", "last", "--turn", 1) == {"run_id": run_id, "turn": 1, "dismissed": True}
    assert turns() == []
    assert before["incidents"]
    assert not ask("list")["incidents"]
    for words in ([], ["--turn", 1]):
        assert f"dismiss {run_id} --turn 1 --undo" in cli("explain", *words).stdout
    assert cli("status", "--verify").exit_code == 0
    cli("dismiss", "last", "--turn", 1, "--undo")
    assert (turns(), ask("list")) == ([1], before)


def test_it_survives_a_rescan_a_review_another_import_and_a_delete(cli, ask, turns, session):
    session()
    run_id = ask("explain")["run_id"]
    cli("dismiss", run_id, "--turn", 1)
    path = session(3)
    assert turns() == []
    found = {"kind": "not_working", "step": 3, "quote": "now have VAT", "statement": "It lacks it."}
    done = cli("review", run_id, "--answer", "-", input=json.dumps({"incidents": [found]}))
    assert "Kept 1" in done.stderr
    assert turns(run_id) == turns(path) == []
    other = ask("explain", path)["run_id"]
    cli("dismiss", other, "--turn", 1, "--undo")
    assert turns(run_id) == [1]
    cli("delete", other)
    assert turns(run_id) == [1]


@pytest.mark.parametrize("options", [[], ["--turn", 1]])
@pytest.mark.parametrize("name", ["run.jsonl", "replay.py"])
def test_an_export_does_not_bring_it_back(
    cli, turns, session, monkeypatch, tmp_path, name, options
):
    cli("dismiss", session(), "--turn", 1)
    assert cli("export", "last", "--out", tmp_path / name, *options).exit_code == 0
    monkeypatch.setenv("RUNDEBUG_HOME", str(tmp_path / "colleague"))
    assert turns(tmp_path / name) == []
    cli("dismiss", "last", "--turn", 1, "--undo")
    assert turns("last") == [1]


def test_the_verdict_follows_the_last_turn(cli, ask, tmp_path):
    edit = call("Edit", {"file_path": "a.py", "old_string": "a", "new_string": "b"})
    events = prompt(), edit, shell("pytest", "1 failed in 0.1s", 1), reply("All tests pass.")
    assert ask("explain", write_trace(tmp_path / "run.jsonl", *events))["verdict"] == "failed"
    cli("dismiss", "last", "--turn", 1)
    after = ask("explain", "last")
    assert (after["verdict"], after["hypotheses"], after["incidents"]) == ("no_findings", [], [])
    assert ask("list")["verdict"] == "no_findings"


@pytest.mark.parametrize(
    ("words", "said"),
    [([2], "has no incident"), ([9], "has no turn 9"), ([1, "--undo"], "is not dismissed")],
)
def test_what_cannot_be_dismissed_is_refused(cli, session, words, said):
    done = cli("dismiss", session(), "--turn", *words)
    assert (done.exit_code, said in done.stderr) == (2, True)


def test_it_is_no_lesson(cli, workbench, tmp_path):
    scolds = prompt("I did not ask you to push."), reply("You're right, I should not have.")
    path = write_trace(tmp_path / "run.jsonl", prompt(), shell("git push"), reply(), *scolds)

    def kinds():
        return {each["kind"] for each in rows_of(workbench.load("last"), {})["history_occurrences"]}

    cli("import", path, "--keep", "excerpts")
    assert kinds() >= {"correction", "incident"}
    cli("dismiss", "last", "--turn", 1)
    assert kinds().isdisjoint({"correction", "incident"})
