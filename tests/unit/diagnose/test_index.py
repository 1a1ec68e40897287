"""Lookups over a whole run."""

import pytest

from rundebug.core.diagnose.index import Index
from rundebug.core.model import Status
from support.diagnosed import edit, read
from support.runs import prompt, run_of, shell


def first_run(*events):
    index = Index(run_of(prompt(), *events))
    step = index.first_run_after(index.edits[0])
    return step and step.number


@pytest.mark.parametrize(
    "command",
    [
        "python report.py",
        "./bin/shop list",
        "python -m shop --help",
        "cat $(./bin/shop path)",
        "pdflatex paper.tex | tail",
        "git commit -am 'Fix the rate'",
    ],
)
def test_any_program_may_have_run_an_edit(command):
    assert first_run(edit(), read("tax.py"), shell(command)) == 4


def test_a_command_line_can_run_its_own_edit():
    assert first_run(shell("sed -i s/19/21/ tax.py && python report.py")) == 2


@pytest.mark.parametrize(
    "later",
    [shell("git diff | head"), shell("cat tax.py"), shell("pytest", status=Status.DENIED), edit()],
)
def test_looks_edits_and_denied_calls_run_nothing(later):
    assert first_run(shell("pytest"), edit(), later) is None
