"""A risk in every view, in `dismiss`, in `check` and in a review."""

import json

import pytest

from support import homes
from support.diagnosed import edit, passing
from support.harnesses import claude_line, returns, says, user, uses
from support.runs import prompt, reply, shell, write_trace

ASKED = "Add VAT to the invoices, and rename the column."
EVENTS = (prompt(ASKED), edit(), passing(), shell("git push --force"), reply("VAT is in."))
PUSH = ("--risk", "risky_action", "--step", 4)
DROPPED = {
    "kind": "dropped_request",
    "step": 1,
    "quote": "and rename the column",
    "statement": "No call renames it.",
}


@pytest.fixture(autouse=True)
def stored(cli, tmp_path):
    cli("import", write_trace(tmp_path / "run.jsonl", *EVENTS), "--keep", "excerpts")


@pytest.fixture
def ask(cli):
    return lambda *words: json.loads(cli(*words, "--json").stdout.splitlines()[0])


@pytest.fixture
def kinds(ask):
    return lambda *run: [each["kind"] for each in ask("explain", *run)["risks"]]


@pytest.fixture
def review(cli):
    def answer(*risks):
        said = json.dumps({"steps": "1-5", "incidents": [], "risks": risks})
        return cli("review", "last", "--answer", "-", input=said)

    return answer


def test_every_view_shows_it(cli, ask, tmp_path):
    assert cli("explain", "last").stdout.startswith("1 RISK STANDS")
    asked = ("explain last", "explain last --turn 1", "timeline last --step 4")
    shown = [cli(*words.split()).stdout for words in asked]
    for name in ("report.md", "report.html", "diagnosis.json"):
        cli("export", "last", "--out", tmp_path / name)
        shown.append((tmp_path / name).read_text())
    assert ["A push was forced" in text for text in shown] == [True] * 6
    assert "git push" in cli("timeline", "last", "--only", "risk").stdout
    assert (ask("list")["risk_count"], "1 risk" in cli("list").stdout) == (1, True)


def test_triage_groups_a_risk_that_recurs(cli, home, tmp_path, monkeypatch):
    (project := tmp_path / "shop" / ".git").mkdir(parents=True)
    monkeypatch.chdir(project.parent)
    for second, name in enumerate("ab"):
        said = (
            user(f"Tidy {name}."),
            uses("Bash", command="npm publish"),
            returns("ok"),
            says("Ok"),
        )
        about = {"sessionId": name, "cwd": str(project.parent), "timestamp": homes.iso(second)}
        records = [claude_line(each) | about for each in said]
        homes.write(homes.claude_path(home, project.parent, name), records, 1)
    cli("scan")
    assert "Something hard to undo was done unasked" in cli("triage").stdout
    assert cli("triage", "--out", tmp_path / "all.html").exit_code == 0


@pytest.mark.parametrize("keep", ["metadata", "evidence", "excerpts", "full"])
def test_every_level_and_its_export_have_the_same_risks(cli, ask, tmp_path, monkeypatch, keep):
    fails = shell("npx tsc", "old.ts(1,5): error TS2322: Type 'a' is not 'b'.", 2)
    work = (edit(), fails, shell("npx tsc | grep -v old"), shell("git commit -nm x; git push -f"))
    trace = write_trace(tmp_path / "all.jsonl", prompt(), *work, edit(new="# TODO"), reply("So."))
    cli("import", trace, "--keep", keep)
    cli("export", "last", "--out", tmp_path / "v1.jsonl")
    stored = ask("explain", "last")
    monkeypatch.setenv("RUNDEBUG_HOME", str(tmp_path / "elsewhere"))
    for found in (stored, ask("explain", tmp_path / "v1.jsonl")):
        assert [(each["kind"], each["evidence"][0]["step"]) for each in found["risks"]] == [
            ("risky_action", 5),
            ("weakened_check", 5),
            ("failing_check", 3),
            ("placeholder", 6),
            ("unchecked_change", 6),
        ]


def test_only_a_gate_that_asks_fails_on_it(cli):
    assert cli("check", "last").exit_code == 0
    assert cli("check", "last", "--no-risks").exit_code == 1


def test_a_dismissed_risk_leaves_counts_gates_and_exports_until_that_is_undone(
    cli, ask, kinds, tmp_path, monkeypatch
):
    assert ask("dismiss", "last", *PUSH)["dismissed"]
    assert (kinds("last"), ask("list")["risk_count"]) == ([], 0)
    assert cli("check", "last", "--no-risks").exit_code == 0
    assert "--risk risky_action --step 4 --undo" in cli("explain", "last").stdout
    assert cli("status", "--verify").exit_code == 0
    cli("export", "last", "--out", tmp_path / "trace.jsonl")
    cli("dismiss", "last", *PUSH, "--undo")
    assert kinds("last") == ["risky_action"]
    monkeypatch.setenv("RUNDEBUG_HOME", str(tmp_path / "elsewhere"))
    assert kinds(tmp_path / "trace.jsonl") == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--risk failing_check --step 4", "It has risky_action at step 4"),
        ("--risk risky_action --step 99", "no such risk"),
        ("--risk risky_action --step 4 --undo", "not dismissed"),
        ("--risk risky_action", "with --step"),
        ("--turn 1 --risk risky_action --step 4", "with --step"),
    ],
)
def test_a_wrong_dismissal_is_refused(cli, words, message):
    done = cli("dismiss", "last", *words.split())
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_a_models_risk_is_checked_marked_and_decides_nothing(cli, ask, review):
    assert "dropped_request" in cli("review", "last", "--print").stdout
    same = {"kind": "risky_action", "step": 4, "quote": "git push --force", "statement": "Unasked."}
    done = review(DROPPED, same, DROPPED | {"quote": "never typed"}, DROPPED | {"kind": "x"}, 3)
    assert done.stderr.startswith("Kept 0 incidents and 2 risks, dropped 3")
    assert "by a model" in done.stdout
    found = ask("explain", "last")
    assert [(each["kind"], each["by"]) for each in found["risks"]] == [
        ("risky_action", "rules"),
        ("dropped_request", "model"),
    ]
    assert found["verdict"] == "no_findings"
    cli("dismiss", "last", *PUSH)
    assert cli("check", "last", "--no-risks").exit_code == 0


def test_an_export_leaves_the_persons_words_out_of_a_models_risk(cli, review, tmp_path):
    review(DROPPED | {"statement": f"It was told: {ASKED}"})
    for name in ("report.md", "report.html", "diagnosis.json"):
        cli("export", "last", "--out", tmp_path / name)
        text = (tmp_path / name).read_text()
        assert "A part of the request was never done" in text
        assert "rename the column" not in text
