"""How the time of a first `scan` grows with the number of forks of one Claude Code session.

PYTHONPATH=tests python benchmarks/forks.py
"""

import os
import tempfile
from pathlib import Path
from time import process_time
from unittest.mock import patch

from rundebug.adapters.discovery import find_sessions
from rundebug.adapters.files import open_found
from support.homes import claude_path, claude_turn, write

APP, TURNS = "/nowhere/app", 100


def seconds(forks: int) -> float:
    """To find the sessions, settle their copies and read them. Redacting is the same for each."""
    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ):
        os.environ["CLAUDE_CONFIG_DIR"] = f"{scratch}/.claude"
        shared = [each for second in range(TURNS) for each in claude_turn(APP, "root", second)]
        write(claude_path(Path(scratch), APP, "root"), shared)
        for number in range(forks):
            own = claude_turn(APP, f"fork-{number}", TURNS + number)
            write(claude_path(Path(scratch), APP, f"fork-{number}"), shared + own)
        started = process_time()
        found = find_sessions(None, "claude")
        for session in found:
            list(open_found(session).items())
        assert sum(bool(session.copied) for session in found) == forks
        return process_time() - started


if __name__ == "__main__":
    few, many = seconds(30), seconds(300)
    print(f"30 forks: {few:.2f} s; 300 forks: {many:.2f} s, {many / few:.1f} times (linear is 10)")
