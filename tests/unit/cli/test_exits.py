"""Whatever goes wrong around a command ends in one line and a status that says what it was."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from rundebug.cli import main

EXAMPLE = Path(__file__).parents[3] / "examples" / "false-success.jsonl"
PROGRAM = [sys.executable, "-m", "rundebug"]
WRITERS = [["export", "--as", "md", "--out"], ["replay", "--out"], ["check", "--junit"]]


@pytest.fixture(autouse=True)
def trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copy(EXAMPLE, "run.jsonl"))


def refusal(result):
    assert (result.exit_code, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    return line


@pytest.mark.parametrize(
    "words", [["nothing"], ["--nothing"], ["timeline"], ["import", "x", "--keep", "all"]]
)
def test_bad_usage_is_one_line_that_points_to_the_help(cli, words):
    assert refusal(cli(*words)).endswith("--help`.")


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("traces", "it is a folder"),
        ("~nobody-at-all/run.jsonl", "no such file"),
        ("x" * 300, "No stored run"),
        ("x." * 300, "too long"),
        ("", "empty"),
    ],
    ids=["folder", "tilde", "long word", "long name", "empty"],
)
def test_an_odd_name_is_refused_for_what_it_is(cli, word, cause):
    Path("traces").mkdir()
    assert cause in refusal(cli("explain", word))
    refusal(cli("import", word))


def test_a_folder_named_after_a_run_does_not_hide_the_run(cli, trace):
    run_id = json.loads(cli("import", trace, "--json").stdout)["run_id"]
    cli("export", run_id, "--out", f"{run_id}/")
    assert cli("explain", run_id).exit_code == 0


def test_a_name_that_is_not_text_is_shown_safely(cli, trace):
    name = os.fsdecode(b"a\xff\x1b]0;title\x07")
    trace.rename(name)
    assert json.loads(cli("explain", name, "--json").stdout)["source"].startswith("a\ufffd")
    assert "\x1b" not in cli("export", name, "--out", f"{name}.md").stdout


@pytest.mark.parametrize("writer", WRITERS, ids=lambda words: words[0])
@pytest.mark.parametrize("out", ["run.jsonl", "run.jsonl/below", "x" * 300], ids=len)
def test_a_refused_output_changes_neither_store_nor_trace(cli, workbench, trace, writer, out):
    assert "cannot write" in refusal(cli(*writer, out, trace))
    assert workbench.store.ids() == []
    assert trace.read_bytes() == EXAMPLE.read_bytes()


def test_replay_writes_to_a_folder_or_prints_as_export_does(cli, trace):
    written = json.loads(cli("replay", trace, "--out", "new/", "--json").stdout)
    assert written["files"] == ["new/replay.py"]
    assert cli("replay", trace, "--out", "-").stdout == Path("new/replay.py").read_text()


def test_a_range_that_covers_the_run_is_no_excerpt(cli, trace):
    assert cli("replay", trace, "--to", 99, "--out", "-").stdout == (
        cli("replay", trace, "--out", "-").stdout
    )


def test_junit_can_be_printed(cli, trace):
    result = cli("check", trace, "--junit", "-")
    assert result.exit_code == 1
    assert ElementTree.fromstring(result.stdout).find(".//failure") is not None


@pytest.mark.parametrize("name", ["auto", "hermes"])
def test_a_format_may_be_left_to_recognition(cli, trace, name):
    assert json.loads(cli("import", trace, "--format", name, "--json").stdout)["format"] == "hermes"


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, 130), (KeyError, 70)])
def test_an_interruption_or_a_bug_quotes_nothing(trace, monkeypatch, error, status):
    def fail(*_):
        raise error(trace.read_text())

    monkeypatch.setattr("rundebug.workbench.Workbench.import_file", fail)
    result = CliRunner().invoke(main, ["check", str(trace)])
    assert result.exit_code == status
    assert "discount" not in result.output


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_closed_pipe_is_silent_and_no_failed_check(options):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, "status", *options], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_is_one_line():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*PROGRAM, "status"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (2, b"Error: No space left on device\n")


def with_room_for_100_bytes(words, unbuffered, **streams):
    """The output begins just short of a limit on file size that is no bar to the store."""
    with Path("out").open("wb") as out:
        out.seek(2**20 - 100)
        return subprocess.run(
            [*PROGRAM, *words.split()],
            stdout=out,
            env={**os.environ, "PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20)),
            **streams,
        )


@pytest.mark.parametrize(
    ("words", "unbuffered"),
    [
        ("export last --as html --out -", "1"),
        ("export last --as html --out -", ""),
        ("replay last", "1"),
        ("timeline last --json", "1"),
        ("check last --junit -", "1"),
        ("--help", "1"),
    ],
)
def test_a_short_write_is_an_error(cli, trace, words, unbuffered):
    cli("import", trace)
    done = with_room_for_100_bytes(words, unbuffered, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (2, b"Error: File too large\n")


@pytest.mark.parametrize("unbuffered", ["1", ""])
def test_the_status_tells_of_a_short_write_where_the_message_cannot(unbuffered):
    assert with_room_for_100_bytes("config", unbuffered, stderr=subprocess.STDOUT).returncode == 2


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_closed_standard_output_is_one_line(options):
    command = [*PROGRAM, "status", *options]
    done = subprocess.run(command, stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1))
    assert (done.returncode, done.stderr) == (2, b"Error: Bad file descriptor\n")


INTERRUPTS = {
    "plainly": "interrupt()",
    "in a callback": "type('Dropped', (), {'__del__': interrupt})(); wait()",
    "in a class": "type('A', (), {'a': type('Named', (), {'__set_name__': interrupt})()})",
}


@pytest.mark.parametrize("how", INTERRUPTS)
@pytest.mark.parametrize(
    ("module", "status"), [("click", -signal.SIGINT), ("rundebug.core.redact.detector", 130)]
)
def test_ctrl_c_during_an_import_ends_the_command_silently(workbench, trace, module, status, how):
    code = f"""if True:
        import signal, sys, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def interrupt(*_):
            signal.raise_signal(signal.SIGINT)
        def wait():
            for _ in range(3000):
                time.sleep(0.01)
        def on_import(event, given):
            if event == "import" and given[0] == {module!r}:
                {INTERRUPTS[how]}
        sys.addaudithook(on_import)
        from rundebug.__main__ import main
        main()
    """
    done = subprocess.run([sys.executable, "-c", code, "import", trace], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (status, b"", b"")
    assert workbench.store.ids() == []
