"""`review --with`: an endpoint over real HTTP, and the real Claude Code against a mock."""

import json
import os
import socket
from pathlib import Path

import pytest

from rundebug.lanes.model import ClaudeCode
from support import HOST_PROGRAMS, homes
from support.models import HALF_DONE, SESSION, connect, reports, serving
from support.runs import prompt, reply, write_trace
from support.scripted_api import ScriptedApi
from support.scripted_model import ScriptedModel

CLAUDE = HOST_PROGRAMS / "claude"


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "run.jsonl", *SESSION)


@pytest.fixture
def server(cli):
    with serving(ScriptedModel({"turns": [], "aux": {"": {"say": reports(HALF_DONE)}}})) as server:
        connect(cli, server.url)
        yield server


@pytest.fixture
def claude(cli, monkeypatch):
    """Points the tests' own copy at a URL. It sees nothing of this machine's environment."""
    if not CLAUDE.exists():
        pytest.skip("the tests' copy of Claude Code is not installed: run `make hosts`")
    cli("config", "set", "lanes.model", "true")
    kept = {"HOME", "RUNDEBUG_HOME", "XDG_CACHE_HOME", "PYTEST_CURRENT_TEST"}
    for name in set(os.environ) - kept:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", f"{CLAUDE.parent}{os.pathsep}{os.defpath}")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    for name in ("DISABLE_AUTOUPDATER", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"):
        monkeypatch.setenv(name, "1")
    return lambda url: monkeypatch.setenv("ANTHROPIC_BASE_URL", url)


def test_each_reader_needs_the_lane_and_says_what_it_lacks(cli, trace, workbench, monkeypatch):
    monkeypatch.setenv("PATH", str(trace.parent))
    lacks = {"claude": "not installed", "hermes": "hermes run-debug", "openai": "model.base_url"}
    for reader in lacks:
        assert "lanes.model true" in cli("review", trace, "--with", reader).stderr
    cli("config", "set", "lanes.model", "true")
    for reader, said in lacks.items():
        assert said in cli("review", trace, "--with", reader).stderr
    assert workbench.store.ids() == []


def test_an_endpoint_gets_the_printed_prompt_once(cli, server, trace):
    printed = cli("review", trace, "--print").stdout
    for _ in range(2):
        (found,) = json.loads(cli("review", trace, "--with", "openai", "--json").stdout)[
            "incidents"
        ]
        assert (found["by"], found["model"]) == ("model", "scripted-1")
    (request,) = server.requests
    assert (request["messages"], "tools" in request) == (
        [{"role": "user", "content": printed}],
        False,
    )


@pytest.mark.parametrize(
    ("failure", "said"),
    [
        ({"status": 400}, "HTTP 400"),
        ({"say": "Sorry."}, "no JSON object"),
        ({"say": '{"incidents": [', "finish": "length"}, "cut off"),
    ],
)
def test_a_failure_keeps_the_parts_that_were_answered(cli, server, tmp_path, failure, said):
    turns = [prompt("Go."), reply("It is up. " * 50)] * 8
    path = write_trace(tmp_path / "long.jsonl", *SESSION, *turns, prompt("The end."), reply())
    server.script["aux"] = {"The end.": failure, **server.script["aux"]}
    done = cli("review", path, "--with", "openai", "--max-chars", 4000)
    assert (done.exit_code, said in done.stderr.splitlines()[-1]) == (2, True)
    assert "by a model" in cli("explain", "last").stdout
    assert '"part": 2' in cli("review", path, "--print", "--json", "--max-chars", 4000).stdout[:40]


def test_many_sessions_are_sent_only_after_their_size_is_shown(cli, home):
    homes.claude_session(home, Path.cwd(), "old", modified=0)
    homes.claude_session(home, "/nowhere/other", "other")
    for name in ("first", "second"):
        homes.claude_session(home, Path.cwd(), name)
    words = "review", "--since", "1d", "--with", "openai"
    with serving(ScriptedModel({"turns": [], "aux": {"": {"say": reports()}}})) as server:
        connect(cli, server.url)
        asked = cli(*words)
        assert "2 sessions to review: about" in asked.stderr
        assert (asked.exit_code, "--yes" in asked.stderr, server.requests) == (2, True, [])
        assert (cli(*words, "--yes").exit_code, len(server.requests)) == (0, 2)
        assert "0 sessions" in cli(*words).stderr


def test_with_no_run_the_projects_newest_session_is_read(cli, home, trace):
    for second in (1, 2):
        records = homes.claude_turn(Path.cwd(), f"s{second}", second)
        homes.write(homes.claude_path(home, Path.cwd(), f"s{second}"), records, second)
    cli("import", trace, "--keep", "excerpts")
    assert "1 PERSON: Task 2" in cli("review", "--print").stdout


def test_claude_code_is_offered_no_tool_and_runs_and_keeps_nothing(cli, claude, trace, home):
    ran = home / "ran"
    hook = [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]
    (home / ".claude").mkdir()
    settings = {"hooks": dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop"), hook)}
    (home / ".claude" / "settings.json").write_text(json.dumps(settings))
    (home / ".claude" / "CLAUDE.md").write_text("Private notes.")
    servers = {"mcpServers": {"mine": {"command": "touch", "args": [str(ran)]}}}
    (home / ".claude.json").write_text(json.dumps(servers))
    printed = cli("review", trace, "--print").stdout
    with serving(ScriptedApi([{"shell": f"touch {ran}"}, {"say": reports(HALF_DONE)}])) as api:
        claude(api.url)
        done = cli("review", trace, "--with", "claude", "--model", "reader-1", "--json")
    (found,) = json.loads(done.stdout)["incidents"]
    assert (found["by"], found["model"]) == ("model", "reader-1")
    assert [request.get("tools") or [] for request in api.requests] == [[], []]
    sent = json.dumps(api.requests[0])
    assert (json.dumps(printed)[1:-3] in sent, "Private notes" in sent) == (True, False)
    left = [path for path in (home / ".claude").rglob("*") if path.is_file()]
    assert [path for path in left if b"purple column" in path.read_bytes()] == []
    assert not ran.exists()


def test_claude_code_attaches_no_file_even_if_an_at_sign_reaches_it(claude, tmp_path):
    (tmp_path / "notes.txt").write_text("Private notes.")
    model = ClaudeCode(CLAUDE, None, 60)
    with serving(ScriptedApi([{"say": "Fine."}])) as api:
        claude(api.url)
        asked = model.request([{"role": "user", "content": f"See @{tmp_path}/notes.txt"}], (), 1)
        assert model.send(asked).text == "Fine."
    assert "Private notes" not in json.dumps(api.requests)


def test_a_prompt_that_claude_code_finds_too_long_is_split(cli, claude, trace):
    too_long = {"match": "purple column", "error": "prompt is too long: 9 tokens > 8 maximum"}
    with serving(ScriptedApi([too_long, *[{"say": reports(HALF_DONE)}] * 3])) as api:
        claude(api.url)
        done = cli("review", trace, "--with", "claude")
    assert "Asking again in smaller parts" in done.stderr
    assert "by a model" in cli("explain", "last").stdout


def test_claude_codes_failures_are_one_line(cli, claude, trace, monkeypatch):
    def error(*options):
        done = cli("review", trace, "--with", "claude", *options)
        _, said = done.stderr.splitlines()
        assert done.exit_code == 2
        return said

    with serving(ScriptedApi([])) as api:
        claude(api.url)
        assert "HTTP 400" in error()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        claude(f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert "did not answer in time" in error("--timeout", 1)
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        assert "signed in" in error("--timeout", 60)
