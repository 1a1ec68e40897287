"""The real Claude Code and Codex against the scripted API, with no network but loopback.

Run as a script inside the network namespace, this serves the API for as long as a command runs.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from . import HOST_PROGRAMS
from .network import ISOLATED, can_isolate
from .scripted_api import ScriptedApi

PORT = 8765  # each namespace has its own
ENVIRONMENT = {
    "ANTHROPIC_API_KEY": "dummy",
    "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{PORT}",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "MOCK_KEY": "dummy",
    "PYTHONDONTWRITEBYTECODE": "1",
}
CODEX_CONFIG = f"""\
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
[model_providers.mock]
name = "mock"
base_url = "http://127.0.0.1:{PORT}/v1"
env_key = "MOCK_KEY"
"""
ONE_TURN = {
    "claude": ["-p", "--allowedTools", "Bash"],
    "codex": ["exec", "--skip-git-repo-check", "--sandbox", "danger-full-access"],
}
TRUSTS_HOOKS = {"claude": [], "codex": ["--dangerously-bypass-hook-trust"]}


class CodingAgent:
    """One of the two, in a throw-away home. `rundebug` is not on its PATH."""

    def __init__(self, name, home):
        if not (HOST_PROGRAMS / name).exists():
            pytest.skip(f"the tests' copy of {name} is not installed: run `make hosts`")
        if not can_isolate():
            pytest.skip("`unshare --net` or `ip` does not work here, and the host could go online")
        self.name, self.home, self.project = name, home, home / "project"
        self.programs = home / "bin"
        for folder in (self.project, self.programs, home / ".codex"):
            folder.mkdir()
        (self.programs / "node").symlink_to(shutil.which("node"))
        # Codex runs commands in a login shell, which resets the PATH.
        (home / ".profile").write_text(f"PATH={shlex.quote(str(self.programs))}:$PATH\n")
        trusted = f'[projects.{json.dumps(str(self.project))}]\ntrust_level = "trusted"\n'
        (home / ".codex" / "config.toml").write_text(CODEX_CONFIG + trusted)

    def run(self, *words, script=(), typed=""):
        """What the host printed, and the requests that it made."""
        kept = ("HOME", "RUNDEBUG_HOME", "XDG_CACHE_HOME", "PYTHONPATH")
        env = {name: os.environ[name] for name in kept if name in os.environ}
        env |= {**ENVIRONMENT, "PATH": f"{self.programs}{os.pathsep}{os.defpath}"}
        command = [str(HOST_PROGRAMS / self.name), *map(str, words)]
        job = {"command": command, "cwd": str(self.project), "env": env, "input": typed}
        done = subprocess.run(
            [*ISOLATED, sys.executable, "-m", __name__],
            input=json.dumps([job, script]),
            cwd=Path(__file__).parents[1],
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
        code, printed, requests = json.loads(done.stdout)
        assert code == 0, printed
        return printed, [json.dumps(request) for request in requests]

    def turn(self, prompt, script):
        words = [*ONE_TURN[self.name], *TRUSTS_HOOKS[self.name]]
        return self.run(*words, script=script, typed=prompt)

    def transcript(self):
        pattern = {"claude": ".claude/projects/*/*.jsonl", "codex": ".codex/sessions/**/*.jsonl"}
        (path,) = self.home.glob(pattern[self.name])
        return path


def _serve_and_run(job, script):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    api = ScriptedApi(script, PORT)
    threading.Thread(target=api.serve_forever, daemon=True).start()
    done = subprocess.run(job.pop("command"), **job, capture_output=True, text=True, timeout=180)
    return done.returncode, done.stdout + done.stderr, api.requests


if __name__ == "__main__":
    print(json.dumps(_serve_and_run(*json.load(sys.stdin))))
