"""The installed Claude Code as a plain model: it can use no tool, and saves no session."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ...adapters.shared.values import as_dict, as_int, as_text
from ...core.errors import RundebugError
from ...core.model import JsonObject, Stop, Tokens
from ...core.review.replies import objects_in
from .chat import ModelError, Reply, refusal

# A version that lacks one of these refuses to start. `--bare` would ignore a subscription's login.
_FLAGS = (
    "--print",
    "--safe-mode",  # no hooks, plugins, skills or CLAUDE.md
    *("--tools", ""),
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    *("--system-prompt", "You review records of AI agents' work."),
    *("--output-format", "json"),
)
# Without it, `@path` in a prompt sends that file to the model, even with no tools.
_ENVIRONMENT = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}


class ClaudeCode(Struct, frozen=True):
    program: Path
    name: str | None
    seconds: float
    destination: str = "Claude Code"

    @classmethod
    def installed(cls, name: str | None, seconds: float) -> "ClaudeCode":
        if not (found := shutil.which("claude")):
            raise RundebugError("Claude Code is not installed: there is no `claude` on the PATH.")
        return cls(Path(found).absolute(), name, seconds)

    def request(
        self, messages: Sequence[JsonObject], tools: Sequence[JsonObject], max_tokens: int
    ) -> JsonObject:
        """Only the messages' text: it is offered no tools, and sets its own limit."""
        chosen = [f"--model={self.name}"] if self.name else []
        text = "\n\n".join(message["content"] for message in messages)
        return {"arguments": [*_FLAGS, *chosen], "input": text}

    def send(self, request: JsonObject) -> Reply:
        done = self._run(request["arguments"], request["input"])
        printed = (found for found, _ in objects_in(done.stdout.decode(errors="replace")))
        result = next((each for each in printed if each.get("type") == "result"), {})
        if status := as_int(result.get("api_error_status")):
            raise refusal(self.destination, status)
        if done.returncode or not result or result.get("is_error"):
            raise ModelError(
                f"Claude Code gave no answer (exit {done.returncode}). "
                "Check that it is up to date, signed in and within its usage limit."
            )
        model = next(iter(as_dict(result.get("modelUsage"))), None)
        stop = Stop.LENGTH if result.get("stop_reason") == "max_tokens" else None
        return Reply(as_text(result.get("result")), model, Tokens(), stop=stop)

    def _run(self, arguments: list[str], text: str) -> "subprocess.CompletedProcess[bytes]":
        try:
            with tempfile.TemporaryDirectory() as empty:  # no project's settings apply there
                return subprocess.run(
                    [self.program, *arguments],
                    input=text.encode(),
                    capture_output=True,
                    cwd=empty,
                    env=os.environ | _ENVIRONMENT,
                    timeout=self.seconds,
                    check=False,
                )
        except subprocess.TimeoutExpired:
            raise ModelError("Claude Code did not answer in time: see --timeout.") from None
        except OSError as error:
            raise ModelError(f"Claude Code cannot be started: {error.strerror}.") from None
