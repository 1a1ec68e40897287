"""`guard`: the Stop hook of Claude Code and Codex, with their JSON in and their JSON out.

It runs at the end of every turn, so each library is loaded only once it is needed.
"""

import json
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from ...core.errors import InputError, RundebugError
from .. import LazyGroup

SUBCOMMANDS = {name: f"guard.hosts:{name}" for name in ("install", "uninstall", "status")}

TIME_LIMIT = 25  # seconds; the secret scanner takes about 6 to compile its rules the first time

T = TypeVar("T")


@click.group("guard", cls=LazyGroup, modules=SUBCOMMANDS, invoke_without_command=True)
@click.pass_context
def command(ctx: click.Context) -> None:
    """Send the agent back when the record does not bear out its answer.

    With no command, this is a Stop hook for Claude Code and Codex, and reads their JSON on
    standard input. It stores nothing. If anything goes wrong, the agent may stop.
    """
    if ctx.invoked_subcommand:
        return
    if sys.stdin and sys.stdin.isatty():
        click.echo(ctx.get_help())
    else:
        _run_hook(ctx.obj and ctx.obj.home)


def _run_hook(home: Path | None) -> None:
    try:
        output = in_time(lambda: respond(sys.stdin.buffer.read(), home))
    except InputError as error:  # a host shows this only in its log
        click.echo(fault_in(error), err=True)
    except BaseException as error:
        click.echo(json.dumps({"systemMessage": fault_in(error)}))
        if isinstance(error, TimeoutError | KeyboardInterrupt):
            os._exit(0)  # an orderly exit could wait for the thread that is still at work
    else:
        if output:
            click.echo(json.dumps(output))


def respond(given: bytes, home: Path | None = None) -> dict[str, str]:
    """What to print for a hook's input. Codex drops an object that has any other key."""
    try:
        payload = json.loads(given)
    except ValueError:
        payload = None
    if not isinstance(payload, dict):
        raise InputError("its input is not a JSON object")
    path, answer = payload.get("transcript_path"), payload.get("last_assistant_message")
    if not isinstance(path, str) or payload.get("hook_event_name", "Stop") != "Stop":
        return {}
    if "last_assistant_message" in payload and not may_claim(answer):
        return {}

    from ...adapters.last_turn import read_last_turn
    from ...core import settings
    from ...core.filesystem import expanded
    from .judge import judge

    try:
        turn = read_last_turn(expanded(path))
    except InputError as error:
        raise InputError(f"the transcript cannot be read: {error}") from None
    chosen = settings.load(home or settings.home_folder())
    folder = cwd if isinstance(cwd := payload.get("cwd"), str) else None
    found = judge(turn, answer, chosen, not payload.get("stop_hook_active"), folder)
    if found.reason:
        return {"decision": "block", "reason": found.reason}
    return {"systemMessage": found.note} if found.note else {}


def may_claim(answer: object) -> bool:
    """Whether there is anything in an answer that the record could contradict."""
    from ...core.observe.claims import claims_work
    from ...core.redact import clean

    return isinstance(answer, str) and claims_work(clean(answer))


def in_time(work: Callable[[], T]) -> T:
    """The result of `work`, or `TimeoutError` while it goes on in the background.

    A signal would not do: Python handles none until the scanner's native code returns.
    """
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:  # a panic in native code is no `Exception`
            errors.append(error)

    thread = threading.Thread(target=run, name="rundebug-guard", daemon=True)
    thread.start()
    thread.join(TIME_LIMIT)
    if results:
        return results[0]
    raise errors[0] if errors else TimeoutError


def fault_in(error: BaseException) -> str:
    """Why a turn was not checked. The message of an unforeseen error could quote the trace."""
    if isinstance(error, TimeoutError):
        why = f"it took more than {TIME_LIMIT} seconds"
    else:
        why = str(error) if isinstance(error, RundebugError) else type(error).__name__
    return f"rundebug did not check this turn: {why.removesuffix('.')}."
