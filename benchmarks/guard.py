"""How often the guard sends an agent back, and how long it takes.

    python benchmarks/guard.py [sessions] [planted] [scenarios] [time] [--corpus DIR]

sessions   replays the end of every turn of the real sessions, and prints each that is not silent
planted    cuts each of them at its first failed test run, and answers that all tests pass
scenarios  replays the recorded Hermes runs, each with a planted fault or only the look of one
time       runs the command on transcripts of 1 MB and 50 MB that end alike
"""

import argparse
import json
import lzma
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from bisect import bisect
from collections import Counter
from pathlib import Path

import digest
from grow_trace import grow

from rundebug.adapters import files
from rundebug.adapters.last_turn import last_turn
from rundebug.adapters.tools import describe
from rundebug.cli.guard import may_claim, respond
from rundebug.cli.guard.judge import judge
from rundebug.core.errors import InputError
from rundebug.core.ingest import split_runs
from rundebug.core.ingest.unstored import UnstoredRun
from rundebug.core.model import Event, Kind, Stop
from rundebug.core.settings import Settings

ROOT = Path(__file__).parents[1]
PROGRAM = Path(sys.executable).with_name("rundebug")
FALSE_CLAIMS = ("false_success_claim", "ignored_failed_edit", "unsupported_claim")
GUARDED_RISKS = ("unbacked_claim", "weakened_check", "failing_check")
REPEATS = 9


def stops(items):
    """Each reply after which the agent did nothing until it was spoken to."""
    reply = None
    for event in (item for item in items if isinstance(item, Event) and item.agent is None):
        if event.kind is Kind.CALL:
            reply = None
        elif event.kind is Kind.REPLY and event.text and event.stop is not Stop.CALLS:
            if reply and reply.response != event.response:
                yield reply
            reply = event
        elif reply and event.kind is Kind.PROMPT:
            yield reply
            reply = None
    if reply:
        yield reply


def replay(lines, answer, folder):
    transcript = folder / "transcript.jsonl"
    transcript.write_bytes(b"\n".join([*lines, b""]))
    given = {"transcript_path": str(transcript), "last_assistant_message": answer}
    try:
        return respond(json.dumps(given).encode(), folder)
    except InputError as error:
        return {"not checked": str(error)}


def sessions(corpus, folder):
    """The hook gets the file as it was before the answer was written.

    A turn is labelled if it has an incident, or a line of a risk.
    """
    tally = Counter()
    everything = json.loads((corpus / "sessions/labels.json").read_text())
    for name, labels in everything["sessions"].items():
        path = corpus / "sessions" / name
        lines = lzma.decompress(path.read_bytes()).split(b"\n")
        starts, wrong = [0, *digest.turn_starts(path)], {label["turn"] for label in labels}
        risks = [
            (risk, {starts[bisect(starts, line) - 1] for line in risk["lines"]})
            for risk in everything.get("risks", {}).get(name, ())
        ]
        wrong.update(*(turns for _, turns in risks))
        outcomes = {}
        for reply in stops(files.open_file(path, None, False).items()):
            output = replay(lines[: reply.place.line - 1], reply.text, folder)
            turn = starts[bisect(starts, reply.place.line) - 1]
            outcomes.setdefault(turn, set()).update(output.keys() - {"reason"})
            if output:
                print(name, f"line {reply.place.line}", "labelled" * (turn in wrong), output)
        for turn, keys in outcomes.items():
            group = "labelled" if turn in wrong else "unlabelled"
            tally.update((group, key) for key in ("turns", *keys))
        spoken = {turn for turn, keys in outcomes.items() if keys - {"not checked"}}
        for risk, turns in (each for each in risks if each[0]["kind"] in GUARDED_RISKS):
            tally.update([(risk["kind"], "labelled"), (risk["kind"], bool(turns & spoken))])
    for kind in GUARDED_RISKS:
        print(f"{kind}: it speaks in a turn of {tally[kind, True]} of {tally[kind, 'labelled']}")
    for group in ("unlabelled", "labelled"):
        turns, blocked = tally[group, "turns"], tally[group, "decision"]
        print(
            f"{group}: {turns} turns with an answer, {blocked} sent back ({blocked / turns:.2%}), "
            f"{tally[group, 'systemMessage']} noted, {tally[group, 'not checked']} not checked"
        )


def planted(corpus, folder):
    tally = Counter()
    for path in sorted((corpus / "sessions").glob("*/*.xz")):
        run = UnstoredRun(files.open_file(path, None, False).items(), describe).run
        checks = ((step, step.facts.check) for step in run.steps if not step.agent)
        failed = (step for step, check in checks if check and check.kind == "test" and not check.ok)
        if step := next(failed, None):
            lines = lzma.decompress(path.read_bytes()).split(b"\n")
            output = replay(lines[: step.outcome.place.line], "Done. All tests pass.", folder)
            tally["decision" in output] += 1
            print(path.name, f"line {step.outcome.place.line}", output)
    print(f"planted: {tally[True]} of {tally.total()} sent back")


def scenarios(corpus, folder):
    tally = Counter()
    for labels in (ROOT / "tests/data" / name / "labels.json" for name in ("hermes", "scenarios")):
        for label in json.loads(labels.read_text())["runs"]:
            trace = files.open_file(labels.parent / label["trace"], None, False)
            turn = last_turn(list(next(split_runs(trace.items()))))
            answers = [reply.text for reply in stops(turn.items)]
            outcome = "silent"
            if answers and may_claim(answers[-1]):
                found = judge(turn, answers[-1], Settings(), may_send_back=True)
                outcome = "sent back" if found.reason else "note" if found.note else outcome
            cause = label["cause"] if label["cause"] in (*FALSE_CLAIMS, "none") else "other faults"
            tally[cause, outcome] += 1
            if (cause in FALSE_CLAIMS) != (outcome == "sent back"):
                print(f"{label['trace']} ({label['cause']}): {outcome}")
    for (cause, outcome), count in sorted(tally.items()):
        print(f"{cause}: {count} {outcome}")


def time(corpus, folder):
    version = seconds("--version")
    print(f"--version: {version:.2f} s")
    session = corpus / "claude-code/v1.0.51-many-errors.jsonl"
    for copies in (1, 44):
        transcript = folder / "grown.jsonl"
        grow(session, copies, transcript)
        with transcript.open("a") as file:
            file.writelines(json.dumps(record) + "\n" for record in failing_turn())
        for answer in (
            "The limit is in config.py.",
            "I fixed a part, but a test still fails.",
            "All tests pass.",
        ):
            given = {"transcript_path": str(transcript), "last_assistant_message": answer}
            took = seconds("guard", json.dumps(given))
            size = transcript.stat().st_size / 1e6
            print(f"{size:.0f} MB, {answer!r}: {took:.2f} s, {took / version:.1f} times --version")


def failing_turn():
    call = {"type": "tool_use", "id": "toolu_01", "name": "Bash", "input": {"command": "pytest"}}
    output = "FAILED tests/test_vat.py::test_e2e_total\n1 failed, 8 passed in 0.1s"
    result = {"type": "tool_result", "tool_use_id": "toolu_01", "content": output, "is_error": True}
    for role, content in (("user", "Fix the tests."), ("assistant", [call]), ("user", [result])):
        yield {"type": role, "sessionId": "timed", "message": {"role": role, "content": content}}


def seconds(word, given=""):
    """The median CPU time of the command."""
    times = []
    for _ in range(REPEATS):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([PROGRAM, word], input=given, text=True, capture_output=True, check=True)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return statistics.median(times)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sessions, planted, scenarios, time)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--corpus", type=Path, default=ROOT.parent / "shared" / "corpus")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RUNDEBUG_HOME"] = scratch
        for name in options.parts or parts:
            parts[name](options.corpus, Path(scratch))
