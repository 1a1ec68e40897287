import pytest

from rundebug.core.render.exports.markdown import block, prose


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("It cost $0.12 (40%), didn't it?", "It cost $0.12 (40%), didn't it?"),
        ("Run `pytest -q | tail`, then stop.", "Run `pytest -q | tail`, then stop."),
        ("The edit to src/app.py (step 7).", "The edit to `src/app.py` (step 7)."),
        ("Call os.getcwd().", "Call `os.getcwd()`."),
        ("Sent to [REDACTED:email#1].", "Sent to `[REDACTED:email#1]`."),
        (r"In C:\Users\dev", r"In `C:\Users\dev`"),
    ],
)
def test_prose_reads_well_unrendered(text, markdown):
    assert prose(text) == markdown


def test_a_fence_is_longer_than_any_inside_it():
    assert block("a\n````\nb") == "`````text\na\n````\nb\n`````"
