"""Steps that the rules' tests share, and the diagnosis of a run made of them."""

from rundebug.core.diagnose import diagnose
from rundebug.core.render.report import Report

from .runs import call, run_of, shell


def passing(command="pytest -q", count=5, **fields):
    return shell(command, f"{count} passed in 0.10s", **fields)


def failing(command="pytest -q", tests=("tests/test_tax.py::test_rate",), exit_code=1, **fields):
    lines = [f"FAILED {test} - assert 1 == 2" for test in tests]
    summary = f"{len(tests)} failed, 4 passed in 0.10s"
    return shell(command, "\n".join([*lines, summary]), exit_code, **fields)


def read(path, text="x = 1", **fields):
    return call("read_file", {"path": path}, text, **fields)


def edit(path="src/tax.py", old="a = 1", new="a = 2", **fields):
    return call("patch", {"path": path, "old_string": old, "new_string": new}, **fields)


def write(path, content="x = 1", **fields):
    return call("write_file", {"path": path, "content": content}, **fields)


def todos(*statuses):
    items = [{"content": f"Item {n}", "status": status} for n, status in enumerate(statuses)]
    return call("todo", {"todos": items})


def diagnosed(*events):
    return diagnose(run_of(*events))


def report_of(run):
    return Report(run, diagnose(run))


def alarm(*events):
    """The verdict, the best hypothesis's kind and its decisive step. None for a quiet run."""
    diagnosis = diagnosed(*events)
    if not diagnosis.hypotheses:
        return None
    best = diagnosis.hypotheses[0]
    return diagnosis.verdict, best.kind, best.evidence[0].step


def findings(*events):
    """Whether each kind of finding was recovered, in a run that raises no alarm."""
    diagnosis = diagnosed(*events)
    assert diagnosis.verdict == "no_findings", diagnosis.summary
    return {finding.kind: finding.recovered for finding in diagnosis.findings}
