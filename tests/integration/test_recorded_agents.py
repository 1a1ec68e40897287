"""Sessions that the real programs wrote for a scripted model.

Each request was answered with 1,120 input tokens, 1,000 of them cached, and 10 output tokens.
"""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from support import DATA
from support.agents import opencode_database

RECORDED = DATA / "recorded"
PLACES = {
    "copilot": ".copilot/session-state",
    "copilot-1.0.64": ".copilot/session-state",
    "pi": ".pi/agent/sessions",
    "cline": ".cline/data/sessions",
    "droid": ".factory/sessions",
    "qwen": ".qwen/projects",
}
# For each session: its verdict, the requests that were answered, its calls, those that failed.
SCRIPTED = {
    "opencode": [
        ("failed", 0, 0, 0),
        ("no_findings", 13, 9, 4),
        ("unfinished", 0, 1, 0),
        ("unfinished", 1, 1, 1),
    ],
    "copilot": [("failed", 1, 1, 1), ("no_findings", 15, 11, 4), ("unfinished", 1, 1, 0)],
    "copilot-1.0.64": [("no_findings", 15, 11, 4)],
    "pi": [("failed", 0, 0, 0), ("no_findings", 1, 0, 0), ("no_findings", 11, 7, 4)],
    "cline": [
        ("failed", 1, 1, 1),
        ("no_findings", 2, 1, 0),
        ("no_findings", 11, 9, 3),
        ("unfinished", 1, 1, 1),
    ],
    "droid": [("failed", 0, 0, 0), ("no_findings", 1, 0, 0), ("no_findings", 8, 7, 4)],
    "opencode-2": [
        ("failed", 0, 0, 0),
        *[("no_findings", 1, 0, 0), ("no_findings", 2, 1, 1), ("no_findings", 3, 1, 0)],
        *[("no_findings", 5, 3, 1), ("no_findings", 13, 11, 5)],
        *[("unfinished", 0, 1, 0), ("unfinished", 1, 1, 1)],
    ],
    "opencode-upgraded": [("no_findings", 2, 0, 0), ("no_findings", 6, 4, 1)],
    "qwen": [
        *[("failed", 0, 0, 0), ("no_findings", 1, 0, 0), ("no_findings", 3, 1, 0)],
        *[("no_findings", 13, 11, 5), ("unfinished", 1, 1, 1)],
    ],
}
VARIABLES = [
    ("opencode", "XDG_DATA_HOME", ".local/share"),
    ("opencode", "OPENCODE_DB", ".local/share/opencode/opencode.db"),
    ("copilot", "COPILOT_HOME", ".copilot"),
    ("pi", "PI_CODING_AGENT_DIR", ".pi/agent"),
    ("pi", "PI_CODING_AGENT_SESSION_DIR", ".pi/agent/sessions/--nowhere-app--"),
    ("cline", "CLINE_DIR", ".cline"),
    ("cline", "CLINE_DATA_DIR", ".cline/data"),
    ("cline", "CLINE_SESSION_DATA_DIR", ".cline/data/sessions"),
    ("qwen", "QWEN_HOME", ".qwen"),
    ("qwen", "QWEN_RUNTIME_DIR", ".qwen"),
    ("droid", "FACTORY_HOME_OVERRIDE", ""),
]


def lay_out(home, name):
    if name == "opencode":
        exports = map(json.loads, (RECORDED / name / "exports.jsonl").read_text().splitlines())
        opencode_database(home / ".local/share/opencode/opencode.db", exports)
    elif name.startswith("opencode"):
        (folder := home / ".local/share/opencode").mkdir(parents=True)
        with closing(sqlite3.connect(folder / "opencode.db")) as db:
            db.executescript((RECORDED / f"{name}.sql").read_text())
    else:
        shutil.copytree(RECORDED / name, home / PLACES[name])


def scan(cli):
    return json.loads(cli("scan", "--all", "--json").stdout)["found"]


@pytest.mark.parametrize("name", SCRIPTED)
def test_a_scan_counts_each_request_and_call_once(cli, workbench, home, name):
    """Subagents and compactions count, and a fork's copy of its parent does not."""
    lay_out(home, name)
    runs = [workbench.load(each["run_id"]) for each in scan(cli)]
    diagnoses = [workbench.explain(run.id) for run in runs]

    counted = [(each.verdict, each.totals) for each in diagnoses]
    assert SCRIPTED[name] == sorted(
        (verdict, (totals.output_tokens or 0) / 10, totals.tool_calls, totals.tool_errors)
        for verdict, totals in counted
    )
    assert all((t.cache_read_tokens or 0) == 100 * (t.output_tokens or 0) for _, t in counted)
    assert not {"unknown_records", "subagents", "usage"} & {
        g.kind for each in diagnoses for g in each.gaps
    }
    assert {run.session.project for run in runs} == {"app"}
    assert {each["state"] for each in scan(cli)} == {"unchanged"}


@pytest.mark.parametrize(
    "name",
    ["opencode", "opencode-2", "opencode-upgraded", "copilot", "copilot-1.0.64", "cline", "qwen"],
)
def test_a_subagent_stands_under_the_call_that_started_it(cli, workbench, home, name):
    lay_out(home, name)
    steps = max((workbench.load(each["run_id"]).steps for each in scan(cli)), key=len)

    (call,) = [step for step in steps if step.agent and step.kind == "call"]
    assert (call.line, steps[call.parent - 1].facts.action) == ("cat a.py", "delegate")


@pytest.mark.parametrize("name", ["cline", "droid", "qwen"])
def test_a_folder_s_files_that_belong_to_a_session_are_no_runs_of_their_own(cli, name):
    result = cli("import", RECORDED / name, "--subagents", "--json")

    assert (len(result.stdout.splitlines()), result.stderr) == (len(SCRIPTED[name]), "")


@pytest.mark.parametrize(("name", "variable", "path"), VARIABLES)
def test_a_variable_moves_the_sessions(cli, tmp_path, monkeypatch, name, variable, path):
    lay_out(tmp_path, name)
    monkeypatch.setenv(variable, str(tmp_path / path))

    assert len(scan(cli)) == len(SCRIPTED[name])


@pytest.mark.parametrize("name", ["opencode", "pi", "droid"])
def test_importing_a_scanned_fork_and_its_parent_by_path_adds_no_tokens(cli, home, name):
    def output_tokens():
        return json.loads(cli("cost", "--all", "--json").stdout)["total"]["output_tokens"]

    lay_out(home, name)
    scan(cli)
    scanned = output_tokens()
    for path in (RECORDED / name).rglob("*.jsonl"):
        cli("import", path, "--subagents")
    assert scanned == output_tokens() == 10 * sum(each[1] for each in SCRIPTED[name])
