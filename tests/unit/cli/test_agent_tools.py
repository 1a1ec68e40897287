import json
import shutil

import pytest

from rundebug.cli.agent import TOOLS, AgentTools
from rundebug.core import settings
from support import HERMES
from support.runs import prompt, reply, shell, write_trace


@pytest.fixture
def work(tmp_path):
    shutil.copy(HERMES / "false_success.jsonl", tmp_path / "run.jsonl")
    return tmp_path


@pytest.fixture
def call(workbench, work):
    def call(tool, session_id=None, **arguments):
        tools = AgentTools(workbench, work, "rundebug", session_id)
        return json.loads(tools.call(f"rundebug_{tool}", arguments).as_json())

    return call


def text(answer):
    return "\n".join(answer["untrusted_text"])


def test_there_are_five_tools():
    names = ("import", "timeline", "explain", "replay", "status")
    assert set(TOOLS) == {f"rundebug_{name}" for name in names}


def test_each_tool_answers_about_an_imported_run(call):
    run_id = call("import", file="run.jsonl", format="hermes")["run_id"]
    assert text(call("explain", run=run_id[:4])).startswith("FAILED")
    assert "pytest" in text(call("timeline", run="last", only="check"))
    assert "pytest" not in text(call("timeline", run="last", step=1.0))
    assert "Nothing is executed" in text(call("replay", run=run_id, to=2))
    assert f"{run_id}  hermes  failed" in text(call("status"))
    assert call("explain", file="run.jsonl", run=None, session="")["run_id"] == run_id


def test_a_long_answer_comes_in_pages(call, work):
    steps = [shell(f"echo line-{number}-end") for number in range(200)]
    write_trace(work / "long.jsonl", prompt(), *steps, reply())
    first = call("timeline", run="long.jsonl")
    rest = [call("timeline", run="last", page=page + 1) for page in range(1, first["pages"])]
    whole = "\n".join(map(text, [first, *rest]))
    assert rest
    assert all(whole.count(f"line-{number}-end") == 1 for number in range(200))
    assert "no such page" in call("timeline", run="last", page=99)["error"]


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("timeline", {}, "Give the argument run"),
        ("timeline", {"run": ["private"]}, "run must be of type"),
        ("timeline", {"run": "last", "step": 0}, "step must be at least 1"),
        ("timeline", {"run": "last", "page": True}, "page must be of type"),
        ("timeline", {"run": "last", "only": "private"}, "only must be one of"),
        ("explain", {}, "exactly one of"),
        ("explain", {"run": "last", "file": "run.jsonl"}, "exactly one of"),
        ("explain", {"run": "../private"}, "allowed folder"),
        ("explain", {"run": "last"}, "No run is stored"),
        ("replay", {"run": "run.jsonl", "out": "private.py"}, "The only arguments are"),
        ("import", {"file": "run.jsonl", "keep": "private"}, "keep must be one of"),
        ("import", {"file": "run.jsonl", "keep": "full"}, "allows keep up to evidence"),
        ("import", {"file": "-"}, "allowed folder"),
        ("export", {"run": "last"}, "no such tool"),
    ],
)
def test_bad_arguments_are_refused_without_being_repeated(call, workbench, tool, arguments, cause):
    error = call(tool, **arguments)["error"]
    assert cause in error
    assert "private" not in error
    assert workbench.store.ids() == []


def test_keep_may_be_lowered(call, workbench):
    run_id = call("import", file="run.jsonl", keep="metadata")["run_id"]
    assert workbench.store.load(run_id).header.keep == "metadata"


def test_answers_hide_what_the_owner_added_after_the_import(call, workbench):
    assert "invoicer" in text(call("timeline", run="run.jsonl"))
    hide = settings.Redaction(hide_literals=("invoicer",))
    settings.save(workbench.home, settings.Settings(redact=hide))
    assert "invoicer" not in text(call("timeline", run="last"))


def test_a_fault_of_ours_does_not_pass_on_its_text(call, monkeypatch):
    def broken(*_):
        raise KeyError("trace text")

    monkeypatch.setattr("rundebug.cli.agent.explain_screen", broken)
    error = call("explain", file="run.jsonl")["error"]
    assert "KeyError" in error
    assert "trace text" not in error


def test_live_read_needs_the_lane_and_is_for_the_calling_session_only(call, workbench):
    assert "config set lanes.live_read true" in call("explain", "mine", session="current")["error"]
    settings.save(workbench.home, settings.Settings(lanes=settings.Lanes(live_read=True)))
    for other in ("last", "theirs", "mi"):
        assert "Only the calling session" in call("explain", "mine", session=other)["error"]
    assert "not known who is asking" in call("explain", session="current")["error"]
