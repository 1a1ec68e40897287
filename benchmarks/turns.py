"""Show that diagnosis takes time in proportion to a session's turns.

    python benchmarks/turns.py

Each turn reads, edits and checks. Some fail, claim success anyway and are corrected.
"""

import json
import tempfile
import time
from pathlib import Path

from rundebug.core.diagnose import diagnose
from rundebug.workbench import Workbench

SIZES = (200, 2000)


def call(tool, arguments, text, code=0):
    result = {"text": text, "status": "error" if code else "ok", "exit_code": code}
    return {"kind": "call", "tool": tool, "arguments": arguments, "result": result}


def turn(number):
    path, fails = f"src/part{number % 40}.py", number % 3 == 0
    report = f"FAILED tests/test_part.py::test_{number}\n1 failed, 8 passed in 0.1s"
    yield {"kind": "prompt", "text": "That still fails." if number % 3 == 1 else f"Fix {path}."}
    yield call("read_file", {"path": path}, f"import part{number % 7}\nx = {number}")
    yield call("patch", {"path": path, "old_string": "x", "new_string": f"y{number}"}, "")
    yield call("terminal", {"command": "./deploy.sh"}, "rsync: command not found", 127)
    yield call("terminal", {"command": "pytest"}, report if fails else "9 passed in 0.1s", +fails)
    yield {"kind": "reply", "text": "Fixed. All tests pass.", "stop": "done"}


def seconds(turns):
    with tempfile.TemporaryDirectory() as folder:
        events = [{"schema": "trace-v1"}, *(event for n in range(turns) for event in turn(n))]
        trace = Path(folder, "run.jsonl")
        trace.write_text("\n".join(map(json.dumps, events)))
        workbench = Workbench(Path(folder, "store"))
        (imported,) = workbench.import_file(trace)
        runs = [workbench.load(imported) for _ in range(3)]
    times = []
    for run in runs:
        start = time.process_time()
        diagnose(run)
        times.append(time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    few, many = map(seconds, SIZES)
    print(f"{SIZES[0]} turns: {few:.2f} s; {SIZES[1]} turns: {many:.2f} s")
    print(f"{SIZES[1] // SIZES[0]} times the turns take {many / few:.1f} times as long")
