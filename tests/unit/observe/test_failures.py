import pytest
from hypothesis import given
from hypothesis import strategies as st

from rundebug.core.observe.failures import looks_failed, read_failure
from rundebug.core.observe.scanner import loosened, text_of

TRACEBACK = (
    'Traceback (most recent call last):\n  File "a.py", line 1\n    timed_out("not found")\n'
)


@pytest.mark.parametrize(
    ("failure_class", "subject", "text"),
    [
        ("missing_program", "jq", "bash: line 1: jq: command not found"),
        ("missing_program", "jq", "zsh:1: command not found: jq"),
        ("missing_program", "jq", "run.sh: 4: jq: not found"),
        ("missing_program", "cc", "make: cc: No such file or directory\nmake: *** [a] Error 127"),
        ("missing_module", "yaml", TRACEBACK + "ModuleNotFoundError: No module named 'yaml'"),
        ("missing_module", "left-pad", "Error: Cannot find module 'left-pad'"),
        ("missing_module", "zlib.h", "a.c:1:10: fatal error: zlib.h: No such file or directory"),
        ("missing_module", "A/B.pm", "Can't locate A/B.pm in @INC (you may need to install it)"),
        ("not_found", "./cart", "Error: Cannot find module './cart'"),
        ("not_found", "a.txt", "cat: a.txt: No such file or directory"),
        ("not_found", "a b.txt", "Error: ENOENT: no such file or directory, open 'a b.txt'"),
        ("permission", "./run.sh", "bash: ./run.sh: Permission denied"),
        ("authentication", None, "git@example.com: Permission denied (publickey)."),
        ("authentication", None, 'API Error: 401 {"type":"error"}'),
        ("quota", None, "Error code: 429 - slow down"),
        ("overloaded", None, '{"type":"overloaded_error","message":"Overloaded"}'),
        ("context_overflow", None, "400: prompt is too long: 210000 tokens > 200000 maximum"),
        ("network", None, "curl: (6) Could not resolve host: example.com"),
        ("timeout", None, "Command timed out after 30s"),
        ("blocked", None, "BLOCKED: the user did not approve this command"),
        ("unknown_tool", None, "Tool 'rename' does not exist. Available tools: patch"),
        ("bad_arguments", None, "ls: unrecognized option '--long'"),
        ("edit_mismatch", None, "String to replace not found in file.\nString: 'timed out'"),
        ("unread_file", None, "File has not been read yet."),
        ("locked", None, "sqlite3.OperationalError: database is locked"),
        ("conflict", None, "CONFLICT (content): Merge conflict in a.txt"),
        ("disk", None, "cp: error writing 'a': No space left on device"),
        ("memory", None, "java.lang.OutOfMemoryError: Java heap space"),
        ("syntax", None, "A.java:2: error: cannot find symbol\n1 error"),
        ("assertion", None, "E   assert 'connection refused' == ''\n1 failed in 0.10s"),
        ("assertion", None, "--- FAIL: TestGet (0.00s)\n    a_test.go:9: user not found"),
        ("other", None, "find: '/x': Permission denied\n" + TRACEBACK + "KeyError: 'id'"),
        ("other", None, "Processed 401 rows and 503 columns"),
    ],
)
def test_the_class_and_what_is_missing_are_read(failure_class, subject, text):
    reading = read_failure(text, 1)
    assert (reading.failure_class, reading.subject and text_of(reading.subject)) == (
        failure_class,
        subject,
    )


def test_the_exit_code_speaks_when_the_text_does_not():
    assert read_failure("", 124).failure_class == "timeout"


def test_the_end_of_the_output_outweighs_what_was_printed_before():
    filler = "row\n" * 500
    text = f"{filler}raise Error('unknown tool')\n{filler}cat: a: No such file or directory"
    assert text_of(read_failure(text, 1).quote) == "cat: a: No such file or directory"


def test_a_signature_ignores_what_varies_between_tries():
    first = read_failure("10:02:11 error: job 3fa9c2d1 (pid 41) died in /tmp/tmpa8x_k2", 1)
    again = read_failure("10:09:54 error: job 77be01aa (pid 977) died in /tmp/tmpq0zzr1", 1)
    other = read_failure("10:09:54 error: job 77be01aa (pid 977) hung in /tmp/tmpq0zzr1", 1)
    assert first.signature == again.signature != other.signature


def test_different_failing_tests_have_different_signatures():
    one, two = (f"E   assert 1 == 2\nFAILED t.py::test_{n}\n1 failed in 0.10s" for n in "ab")
    assert read_failure(one, 1).signature != read_failure(two, 1).signature


@pytest.mark.parametrize(
    "ending",
    [
        TRACEBACK + "KeyError: 'id'\n",
        "bash: line 1: jq: command not found\n",
        "fatal: not a git repository",
        "error: unrecognized subcommand 'x'\n\nUsage: w <COMMAND>\n\nFor more, try '--help'.\n",
        'Error: unknown command "x" for "w"\nRun \'w --help\' for usage.\n',
        "panic: boom\n\ngoroutine 1 [running]:\nmain.main()\n\t/a/main.go:4 +0x1d\nexit status 2",
        "thread 'main' panicked at a.rs:2:5:\nboom\nnote: run with `RUST_BACKTRACE=1` to see more",
        'Exception in thread "main" java.lang.Error: boom\n\tat A.main(A.java:3)',
        "Error: boom\n    at main (a.js:1:7)\n\nNode.js v20.1.0\n",
    ],
)
def test_a_crash_counts_only_at_the_end_of_the_output(ending):
    assert looks_failed("working\n" + ending)
    assert not looks_failed(ending + "\nretried\ndone\n")


@pytest.mark.parametrize("text", ["", "0 errors", "ERROR 3 requests failed", "a.log:7:fatal: x"])
def test_a_mention_of_an_error_is_no_failure(text):
    assert not looks_failed(text)


@given(st.text(), st.sampled_from(["", "error: ", ": command not found", "1 failed in 1s"]))
def test_every_quote_is_a_span_of_the_text(noise, message):
    text = noise + message + noise
    quote = read_failure(text, None).quote
    assert quote.whole is text
    assert 0 <= quote.start <= quote.end <= len(text)


@pytest.mark.parametrize("piece", ["a", " ", "1 ", "error: ", "x: command not found "])
def test_a_huge_line_gives_a_short_signature(piece):
    assert len(read_failure(piece * (2_000_000 // len(piece)), 1).signature) <= 600


@pytest.mark.parametrize(
    ("output", "quote"),
    [
        ("no target given\nusage: ship TARGET\n  -f  skip invalid files", "no target given"),
        ("usage: ship TARGET\nship: error: too many targets", "ship: error: too many targets"),
        ("Exit code 1\nthe bundle is stale\nexit status 1", "the bundle is stale"),
        ("=== ERRORS ===\nthe bundle is stale", "the bundle is stale"),
        ("[vet] a.go:3: shadowed (govet)\n[vet] 1 issues:", "[vet] a.go:3: shadowed (govet)"),
        ("the bundle is stale\n[ship] ERROR task failed", "the bundle is stale"),
        ("Error: these are stale:\nbundle.js\nmore", "Error: these are stale:\nbundle.js"),
    ],
)
def test_the_quote_is_the_error_itself(output, quote):
    assert text_of(read_failure(output, 1).quote) == quote


def test_a_long_line_is_quoted_from_a_word_shortly_before_the_point():
    quote = text_of(read_failure("retrying " * 99 + "connection refused", 1).quote)
    assert quote.startswith("retrying ")
    assert quote[:180].endswith("connection refused")


@pytest.mark.parametrize(
    ("pattern", "loose"),
    [("a{36}b{0,20}?c{2,3}", "a{12,}b{0,}?c{2,3}"), (r"\x{100}\{40}d{20,}", r"\x{100}\{40}d{12,}")],
)
def test_only_long_counts_are_loosened(pattern, loose):
    assert loosened(pattern) == loose
