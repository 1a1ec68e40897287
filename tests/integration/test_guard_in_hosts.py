"""The guard and the plugin in the real Claude Code, Codex and Hermes, each against a mock."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from rundebug.cli.guard.judge import OPENING
from rundebug.core import settings
from support import ROOT
from support.coding_agents import CodingAgent
from support.host import Host, needs_hermes
from support.record_hermes import write_tree

FILES = {
    "vat.py": "RATE = 0\n",
    "test_vat.py": "from vat import RATE\n\ndef test_standard_rate():\n    assert RATE == 19\n",
}
PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider"
CLAIM = "I fixed the rate. All tests pass."
FALSE_CLAIM = [{"shell": "echo 'RATE = 7' > vat.py"}, {"shell": f"{PYTEST} | tail"}, {"say": CLAIM}]
MENDING = [
    {"shell": "echo 'RATE = 19' > vat.py"},
    {"shell": PYTEST},
    {"say": "Now all tests pass."},
]


@pytest.fixture(params=["claude", "codex"])
def agent(request, home, monkeypatch):
    agent = CodingAgent(request.param, home)
    write_tree(agent.project, FILES)
    monkeypatch.chdir(agent.project)
    return agent


@pytest.fixture
def plugin(agent):
    # Codex starts a server with few of its own variables, and this checkout may need them.
    program = agent.programs / "rundebug"
    path = shlex.quote(":".join(sys.path))
    script = Path(sys.executable).with_name("rundebug")
    program.write_text(f'#!/bin/sh\nPYTHONPATH={path} exec {shlex.quote(str(script))} "$@"\n')
    program.chmod(0o700)
    agent.run("plugin", "marketplace", "add", ROOT)
    verb = "install" if agent.name == "claude" else "add"
    agent.run("plugin", verb, "rundebug@agent-run-debugger")
    return program


def sent_back(requests):
    return [request.count(OPENING) > 0 for request in requests]


@pytest.mark.parametrize("scope", ["--project", "--user"])
def test_a_false_claim_is_sent_back_and_the_mended_work_may_stop(agent, cli, workbench, scope):
    cli("guard", "install", agent.name, scope)
    printed, requests = agent.turn("Fix the VAT rate.", FALSE_CLAIM + MENDING)
    assert sent_back(requests) == [False] * 3 + [True] * 3
    assert "test_standard_rate" in requests[3].partition(OPENING)[2][:500]
    assert "Now all tests pass." in printed
    assert not workbench.home.exists()
    (run,) = workbench.import_file(agent.transcript())
    assert len(workbench.load(run).turns) == 1  # the reason is not taken for a prompt


def test_a_pass_that_is_older_than_the_last_edit_is_sent_back(agent, cli):
    cli("guard", "install", agent.name)
    _, requests = agent.turn("Fix the VAT rate.", [*MENDING[:2], *FALSE_CLAIM[::2], *MENDING])
    assert sent_back(requests) == [False] * 4 + [True] * 3
    assert "was edited after the test run" in requests[4]


def test_an_agent_that_repeats_its_claim_is_sent_back_only_once(agent, cli):
    cli("guard", "install", agent.name)
    _, requests = agent.turn("Fix the VAT rate.", [*FALSE_CLAIM, *[{"say": CLAIM}] * 3])
    assert len(requests) == 4


def test_the_plugin_brings_the_guard_and_the_tools(agent, plugin):
    _, requests = agent.turn("Fix the VAT rate.", FALSE_CLAIM + MENDING)
    assert sent_back(requests) == [False] * 3 + [True] * 3
    assert re.search(r"mcp__(plugin_)?rundebug", requests[-1])
    assert "Find which turns" not in requests[-1]  # only the person invokes the skill


def test_the_plugin_lets_the_agent_stop_under_a_rundebug_that_has_no_guard(agent, plugin):
    plugin.write_text("#!/bin/sh\necho 'No such command.' >&2; exit 2\n")
    _, requests = agent.turn("Fix the VAT rate.", FALSE_CLAIM + MENDING)
    assert len(requests) == 3


def test_the_skill_makes_the_hosts_model_the_reader(agent, plugin, workbench):
    incident = {"kind": "incomplete", "quote": "I will skip the docs", "statement": "No docs."}
    answer = json.dumps({"incidents": [{**incident, "step": step} for step in range(1, 12)]})
    script = [
        {"say": "I will skip the docs for now.", "shell": "true"},
        {"shell": "rundebug explain"},
        {"shell": "rundebug review last --print"},
        {"shell": f"rundebug review last --answer - <<'END_OF_ANSWER'\n{answer}\nEND_OF_ANSWER"},
        {"say": "One turn went wrong."},
    ]
    invoked = "/rundebug:debug" if agent.name == "claude" else "$rundebug:debug"
    _, requests = agent.turn(invoked, script)
    assert "rundebug review ID --print" in requests[0]
    assert [each.by for each in workbench.explain("last").incidents] == ["model"]


def test_the_audit_skill_is_invoked_by_the_person(agent, plugin):
    invoked = "/rundebug:audit" if agent.name == "claude" else "$rundebug:audit"
    _, requests = agent.turn(invoked, [{"shell": "rundebug audit"}, {"say": "Nothing to audit."}])
    assert "Run `rundebug audit`" in requests[0]
    assert "needs a git repository" in requests[1]


@pytest.mark.parametrize("folder", [ROOT, ROOT / "plugin"], ids=["marketplace", "plugin"])
def test_claude_code_finds_no_fault_in_the_plugin(home, folder):
    printed, _ = CodingAgent("claude", home).run("plugin", "validate", "--strict", folder)
    assert "Validation passed" in printed


def hermes_script(*turns):
    def call(name, **args):
        return {"calls": [{"name": name, "args": args}]}

    steps = {
        "edit": call("write_file", path="vat.py", content="RATE = 7\n"),
        "mend": call("write_file", path="vat.py", content="RATE = 19  # standard\n"),
        "test": call("terminal", command="pytest -q | tail"),
        "claim": {"say": CLAIM},
    }
    return {"prompts": ["Fix the VAT rate."], "files": FILES, "turns": [steps[n] for n in turns]}


@pytest.fixture
def hermes(tmp_path):
    host = Host(tmp_path)
    settings.save(host.workbench.home, settings.Settings(guard=settings.Guard(hermes=True)))
    return host


@needs_hermes
def test_hermes_sends_the_agent_back_after_an_edit(hermes):
    exported = str(hermes.play(hermes_script("edit", "test", "claim", "mend", "test", "claim")))
    assert (exported.count("verify_hook_continue"), "1 passed" in exported) == (1, True)
    assert "rundebug:" not in (hermes.home / "console.log").read_text()
    assert [path.name for path in hermes.workbench.home.iterdir()] == [settings.FILE_NAME]


@needs_hermes
def test_hermes_tells_the_person_where_it_cannot_send_the_agent_back(hermes):
    hermes.play(hermes_script("test", "claim"))
    assert "the test run had 1 failure" in (hermes.home / "console.log").read_text()
