import ast
import runpy
import subprocess
import sys

import pytest

from rundebug import RundebugError
from support import HERMES
from support.runs import call, prompt, reply, shell, write_trace

HOSTILE = [
    "''' + __import__('os').system('touch pwned') + '''",
    '"""\nimport socket; socket.socket()\n"""',
    "\\' + open('pwned', 'w').name + '\\",
    "{__import__('sqlite3').connect('pwned')} {steps} {0}",
    "# -*- coding: utf-7 -*-\n+AAo-import os",
    "\x1b]0;title\x07\x1b[2J\r\u202e\x00\udc80\x0c\u2028",
]
GUARD = """
import runpy, sys
def guard(event, args):
    writes = event == "open" and args[2] & 3
    if writes or event.startswith(("socket.", "subprocess.", "sqlite3.", "ctypes.", "os.system",
                                   "os.exec", "os.fork", "os.posix_spawn", "os.remove")):
        raise SystemExit(f"forbidden: {event}")
sys.addaudithook(guard)
runpy.run_path(sys.argv[1], run_name="__main__")
"""


def guarded(script):
    # -S: nothing but the standard library is there to import.
    command = [sys.executable, "-I", "-S", "-B", "-c", GUARD, script]
    return subprocess.run(command, capture_output=True, text=True, cwd=script.parent, check=False)


@pytest.fixture
def replay(workbench, tmp_path):
    events = [
        each
        for text in HOSTILE
        for each in (
            prompt(text, speaker=text),
            shell(text, text, exit_code=1, call_id=text),
            call(text, {text: [text, {text: text}]}, text),
            reply(text, thinking=text),
        )
    ]
    (run,) = workbench.import_file(write_trace(tmp_path / "in.jsonl", *events), keep="full")
    return workbench.export(run, tmp_path / "replay.py")[0]


def test_a_hostile_replay_prints_and_does_nothing_else(replay):
    done = guarded(replay)
    assert (done.returncode, done.stderr) == (0, "")
    assert "touch pwned" in done.stdout
    assert not set(done.stdout) & set("\x1b\x07\u202e\x00")


@pytest.mark.parametrize("code", ["open('x', 'w')", "import socket; socket.socket()"])
def test_the_guard_notices(code, tmp_path):
    (script := tmp_path / "bad.py").write_text(code)
    assert "forbidden" in guarded(script).stderr


def test_trace_text_is_only_ever_a_literal(replay):
    data = {
        statement.targets[0].id: ast.literal_eval(statement.value)
        for statement in ast.parse(replay.read_text()).body
        if isinstance(statement, ast.Assign) and statement.targets[0].id in ("RUN", "STEPS")
    }
    prompts = [step["text"] for step in data["STEPS"] if step["kind"] == "prompt"]
    assert prompts[:5] == HOSTILE[:5]


def test_importing_a_replay_as_a_module_prints_nothing(replay, capsys):
    assert len(runpy.run_path(replay)["STEPS"]) == 4 * len(HOSTILE)
    assert capsys.readouterr().out == ""


def test_a_replay_is_read_without_running_it(workbench, replay, tmp_path):
    mark = tmp_path / "ran"
    replay.write_text(f"{replay.read_text()}\nSTEPS.append(open({str(mark)!r}, 'w'))\n")
    diagnosis = workbench.explain(workbench.import_file(replay)[0])
    assert "code_not_run" in [gap.kind for gap in diagnosis.gaps]
    assert not mark.exists()


def test_a_step_that_is_code_is_refused(workbench, replay):
    replay.write_text(replay.read_text().replace("STEPS = [", "STEPS = [dict(kind='reply'),", 1))
    with pytest.raises(RundebugError, match="not a dict of plain values"):
        workbench.import_file(replay)


def test_a_replay_can_hold_a_range_of_steps(workbench, tmp_path):
    (run,) = workbench.import_file(HERMES / "ok_tdd.jsonl")
    (path,) = workbench.export(run, tmp_path / "replay.py", first=3, last=5)
    steps = runpy.run_path(path)["STEPS"]
    assert [step["step"] for step in steps if "out_of_scope" not in step] == [3, 4, 5]
