"""The plugin in the real Hermes, installed beside it and cloned by it."""

import json
import shlex
import subprocess
import sys

import pytest

from support import HERMES
from support.host import PLUGIN, Host, needs_hermes, repository

pytestmark = needs_hermes

# Loads the plugins and runs a slash command as Hermes's chat does.
CHAT = """
import json, sys
import agent.skill_utils, hermes_cli.commands, tools.registry  # what Hermes itself loads for this
from hermes_cli import plugins
manager = plugins.PluginManager()
manifest, = manager._scan_entry_points()
packages = lambda: {name.partition(".")[0] for name in sys.modules}
before = packages()
manager._load_plugin(manifest)
loaded = packages() - before
handler = manager._plugin_commands["rundebug"]["handler"]
reply = plugins.resolve_plugin_command_result(handler(sys.argv[1]))
print(json.dumps([sorted(loaded - set(sys.stdlib_module_names)), list(manager._hooks), reply]))
"""


def calls(*pairs):
    return [{"calls": [{"name": name, "args": arguments}]} for name, arguments in pairs]


@pytest.fixture(scope="module")
def asked(tmp_path_factory, pytestconfig):
    """A chat whose first turn dies of a 401, and whose second asks why."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(pytestconfig.cache.mkdir("user-cache")))
        host = Host(tmp_path_factory.mktemp("dev"))
    host.configure(live_read=True)
    turns = [
        *calls(("terminal", {"command": "ls"})),
        {"status": 401, "error": "Invalid API key"},
        *calls(
            ("skill_view", {"name": f"{PLUGIN}:debug-run"}),
            ("rundebug_explain", {"session": "current"}),
            ("rundebug_import", {"file": "old.jsonl"}),
            ("rundebug_timeline", {"run": "last", "grep": "pytest"}),
            ("rundebug_replay", {"run": "last", "to": "2"}),
            ("rundebug_status", {}),
            ("rundebug_import", {"file": "/home/dev/.hermes/config.yaml"}),
            ("rundebug_explain", {"session": "last"}),
        ),
        {"say": "The provider refused the key."},
    ]
    script = {
        "prompts": ["List the files.", "Why did that fail?"],
        "turns": turns,
        "toolsets": "terminal,skills,rundebug",
        "files": {"old.jsonl": (HERMES / "false_success.jsonl").read_text("utf-8")},
    }
    (session,) = host.play(script)
    return host, [each["content"] for each in session["messages"] if each["role"] == "tool"]


def test_a_model_uses_the_skill_and_the_tools_within_their_limits(asked):
    _, (_, skill, *answers) = asked
    assert "Debug an agent run" in skill
    expected = [
        *("HTTP 401: Invalid API key", "Imported run", "pytest", "Nothing is executed", "2 runs"),
        *("allowed folder", "Only the calling session"),
    ]
    for wanted, answer in zip(expected, answers, strict=True):
        assert wanted in answer
    assert json.loads(answers[0])["untrusted_text"][0].startswith("FAILED")


def test_the_main_job_works_on_a_real_export(asked):
    host, _ = asked
    host.run("sessions", "export", "--format", "jsonl", "run.jsonl")
    imported = host.run("run-debug", "import", "--file", "./run.jsonl", "--format", "hermes")
    run_id = host.workbench.store.resolve("last")
    assert run_id in imported.stdout
    report = host.home / "private" / "rundebug" / "report.md"
    for words, expected in [
        (["timeline", "--run", run_id], "skill_view"),
        (["explain", "--run", run_id], f"hermes run-debug timeline {run_id}"),
        (["replay", "--run", run_id], "Nothing is executed"),
        (["export", "--run", run_id, "--out", "~/private/rundebug/report.md"], "report.md"),
        (["status"], "live_read"),
        (["--help"], "Usage: hermes run-debug"),
    ]:
        done = host.run("run-debug", *words)
        assert (done.returncode, expected in done.stdout) == (0, True), done
    assert run_id in report.read_text()
    assert host.run("run-debug", "explain", "absent.jsonl").returncode == 2


def test_loading_imports_no_library_and_the_slash_command_answers(tmp_path):
    host = Host(tmp_path)
    done = subprocess.run(
        [sys.executable, "-c", CHAT, "status"], env=host.env, capture_output=True, check=True
    )
    libraries, hooks, reply = json.loads(done.stdout)
    assert (libraries, hooks) == (["rundebug"], [])
    assert "0 runs" in reply


def test_a_clone_names_its_missing_libraries_and_works_once_they_are_there(tmp_path):
    host = Host(tmp_path, config={})
    ours = ("agent_run_debugger", "__editable__", "rundebug")
    host.without(*ours, "msgspec", "rapidfuzz")
    url = repository(tmp_path / "source").as_uri()
    assert host.run("plugins", "install", url, "--enable").returncode == 0

    refused = host.run("run-debug", "status")
    command = shlex.split(refused.stderr.splitlines()[-1])
    assert refused.returncode == 2
    assert {"install", sys.executable} <= set(command)
    assert any(word.startswith("msgspec") for word in command)

    host.without(*ours)
    done = host.run("run-debug", "explain", HERMES / "false_success.jsonl", "--json")
    assert json.loads(done.stdout)["verdict"] == "failed"
    run_id = host.workbench.store.resolve("last")
    for kind in ("html", "py", "v1"):  # each needs the package's data or its own source
        assert host.run("run-debug", "export", run_id, "--as", kind, "--out", kind).returncode == 0
