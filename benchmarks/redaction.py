"""Measures the redactor: what it lets through, what it hides needlessly, and its speed.

    PYTHONPATH=tests python benchmarks/redaction.py leaks [FOLDER] [--seeds 5]
    PYTHONPATH=tests python benchmarks/redaction.py marks CORPUS [--sample 40]
    PYTHONPATH=tests python benchmarks/redaction.py hostile [--megabytes 20]

`leaks` imports the catalogue of tests/support/leaks, or a folder of fresh cases in its form, and
searches the store. `marks` counts markers in real traces, which hold little that is private.
`hostile` times single lines that were made to be slow, at two sizes.
"""

import argparse
import random
import re
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec

from rundebug import RundebugError
from rundebug.adapters.files import traces_in
from rundebug.core.redact import Redactor, clean
from rundebug.core.redact.redactor import DROPPED, strings
from rundebug.workbench import Workbench
from support import leaks
from support.plant_secrets import search

MARK = re.compile(r"\[REDACTED:(\w+)#\d+\]")
# fmt: off
HOSTILE = (
    "a", "a.", "a@", "1", "1.", "1 ", " ", "\\", '"', "%41", "&lt;", "aB3x", "aB3xK9 ", "deadbeef",
    "password", "password=", "password: 'x ", "key key ", "token=aB3xK9qL ", "secret|", "://a:",
    "/home/", "mysql ", "echo ", " -u a ", "login(", "Cookie: a=b; ", "eyJhbGciOi.", "a@b.co ",
    "-----BEGIN PRIVATE " "KEY-----", "insert into t (", "[REDACTED:token#1]", "\x1b[",
    "Summer2024 ", "abc ", "Authorization: ", "data:", "sk-", "é", " /a", "密码", "\uff41",
    "[1,", "1,", "tmp/a.", "-----BEGIN CERTIFICATE-----", "a.py:1:password:\n", "f(a, 'abcd123' ",
    "/home/al " + "xal" * 99,
)
# fmt: on


def stored_texts(workbench, run):
    steps = msgspec.to_builtins([step.body for step in workbench.load(run, text=True).steps])
    return [text for _, text in strings(steps)]


def count_leaks(arguments, scratch):
    cases = leaks.subjects(arguments.folder)
    cases.pop(leaks.UNCAUGHT, None)
    missed, lost, planted, look_alikes = Counter(), Counter(), 0, 0
    for seed in range(arguments.seeds):
        session, workbench = leaks.build(seed, cases), Workbench(scratch / str(seed))
        session.write(scratch)
        (run,) = workbench.import_file(scratch / "trace.jsonl", keep="full")
        text = "\n".join(stored_texts(workbench, run))
        (stored := scratch / "stored.txt").write_text(text)
        leaked, _ = search({"secrets": session.secrets, "keep": []}, [stored])
        missed.update(session.secrets[index]["kind"] for index in leaked)
        lost.update(each["kind"] for each in session.keeps if each["value"] not in text)
        planted, look_alikes = planted + len(session.secrets), look_alikes + len(session.keeps)
    for case, count in (missed + lost).most_common():
        print(f"{count:4} {'lost  ' if case in lost else 'leaked'} {case}")
    print(f"leaked {missed.total()} of {planted} ({missed.total() / planted:.2%})")
    print(f"lost {lost.total()} of {look_alikes} look-alikes")


def count_marks(arguments, scratch):
    workbench, texts = Workbench(scratch), []
    for file in sorted(traces_in(arguments.corpus)):
        with suppress(RundebugError):
            for run in workbench.import_file(file, keep="full"):
                texts += stored_texts(workbench, run)
    size = sum(len(text.encode()) for text in texts) / 1e6
    marks = [mark for text in texts for mark in MARK.finditer(text)]
    print(
        f"{size:.1f} MB of text, {texts.count(DROPPED)} dropped, {len(marks) / size:.1f} marks/MB"
    )
    for kind, count in Counter(mark[1] for mark in marks).most_common():
        print(f"  {kind:12}{count / size:7.1f}")
    others = [mark for mark in marks if mark[1] != "user"]  # account names would crowd the sample
    for mark in random.Random(0).sample(others, min(arguments.sample, len(others))):
        print(repr(mark.string[max(0, mark.start() - 50) : mark.end() + 25]))


def time_hostile(arguments, scratch):
    Redactor().text("Load everything first: someone.else@shop.example")
    for unit in HOSTILE:
        seconds = []
        for size in (arguments.megabytes * 1e5, arguments.megabytes * 1e6):
            text, redactor = unit * int(size / len(unit.encode())), Redactor()
            started = time.process_time()
            redactor.learn(text)
            outcome = "dropped" if redactor.text(clean(text)) == DROPPED else ""
            seconds.append(time.process_time() - started)
        print(f"{unit!r:34}{seconds[1]:6.1f} s{seconds[1] / seconds[0]:6.1f} x a tenth  {outcome}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("leaks")
    command.add_argument("folder", type=Path, nargs="?", default=leaks.HERE)
    command.add_argument("--seeds", type=int, default=5)
    command.set_defaults(measure=count_leaks)
    command = commands.add_parser("marks")
    command.add_argument("corpus", type=Path)
    command.add_argument("--sample", type=int, default=0, help="how many marks to print")
    command.set_defaults(measure=count_marks)
    command = commands.add_parser("hostile")
    command.add_argument("--megabytes", type=float, default=20)
    command.set_defaults(measure=time_hostile)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.measure(arguments, Path(scratch))


if __name__ == "__main__":
    main()
