import subprocess
import sys

from support.runs import prompt, reply, shell, write_trace

WATCHED = """
import sys
from rundebug.cli import main

def guard(event, args):
    if event.startswith(("socket.connect", "socket.send", "socket.getaddrinfo", "socket.gethostby",
                         "subprocess.", "os.system", "os.exec", "os.fork", "os.posix_spawn")):
        print("forbidden:", event, file=sys.stderr)
sys.addaudithook(guard)
for line in sys.stdin:
    main(line.split(), standalone_mode=False)
"""


def test_no_command_outside_the_lanes_connects_or_starts_a_process(tmp_path):
    address = "@".join(["kim.orlo", "mailbox.de"])  # so that the list of suffixes is loaded too
    usage = {"kind": "usage", "model": "gpt-4o", "input_tokens": 9, "output_tokens": 1}
    events = [prompt(), usage, shell("./send", f"error: no user {address}", 1), reply()]
    write_trace(tmp_path / "run.jsonl", *events)
    commands = ["import run.jsonl --keep full", "diff last last", "list", "status", "triage"]
    commands += ["cost", "list --project ."]
    commands += [f"{name} last" for name in ("explain", "timeline", "cost", "replay", "check")]
    commands += [f"export last --out out.{end}" for end in ("md", "html", "py", "otlp.json", "mmd")]
    done = subprocess.run(
        [sys.executable, "-c", WATCHED],
        input="\n".join(commands),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "REDACTED:email" in (tmp_path / "out.py").read_text()
    assert "forbidden" not in done.stderr
    assert "Error" not in done.stderr
