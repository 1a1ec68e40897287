import pytest

from rundebug.adapters.shared.results import result_of
from rundebug.core.model import Place

TIMED_OUT = (
    "<exception>Command 'x' timed out after 9 seconds</exception>\n<returncode>-1</returncode>"
)


def read(text, failed=None):
    result = result_of(text, Place(1), failed)
    return result.status, result.exit_code, result.text.strip()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Exit code 2\nno rule", ("error", 2, "no rule")),
        (
            "Exit code 143\nCommand timed out after 2m",
            ("timeout", 143, "Command timed out after 2m"),
        ),
        ("<returncode>0</returncode>\n<output>\nfine\n</output>", ("ok", 0, "fine")),
        (TIMED_OUT, ("timeout", None, "Command 'x' timed out after 9 seconds")),
        ("exitcode: 1 (execution failed)\nCode output: boom", ("error", 1, "boom")),
        ("boom\n[Command finished with exit code 3]", ("error", 3, "boom")),
        ("<tool_use_error>No match</tool_use_error>", ("error", None, "No match")),
        ("Error: no such user", ("error", None, "Error: no such user")),
        ('{"output": "boom", "exit_code": 4, "error": null}', ("error", 4, "boom")),
        (
            "<status>failed</status>\n<exit_code>1</exit_code>\n<stderr>\nboom\n</stderr>",
            ("error", 1, "boom"),
        ),
    ],
)
def test_a_convention_gives_status_code_and_bare_output(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("The user doesn't want to proceed with this tool use.", "denied"),
        ("Error: Claude requested permissions to write to a", "denied"),
        ("Permission for this action was denied by the classifier", "denied"),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", "cancelled"),
        ("anything else", "error"),
    ],
)
def test_one_flag_stands_for_different_failures(text, status):
    assert read(text, failed=True)[0] == status


@pytest.mark.parametrize(
    "text", ["3 errors found", "log: Exit code 1", '{"status": "cancelled", "error": null}', ""]
)
def test_text_without_a_mark_has_no_status(text):
    assert read(text) == (None, None, text)


def test_a_success_may_quote_a_failure():
    assert read("Exit code 1 means failure", failed=False) == (
        "ok",
        None,
        "Exit code 1 means failure",
    )


def test_the_harness_s_reminders_are_not_output():
    assert read("x = 1\n\n<system-reminder>Mind this.</system-reminder>\n", False)[2] == "x = 1"
