"""A session with an incident, through each command."""

import json

import pytest

from rundebug import Debugger
from rundebug.cli.agent import AgentTools
from rundebug.core.diagnose import diagnose
from rundebug.core.render.export import KINDS
from rundebug.schemas import validator
from support.runs import prompt, reply, run_of, write_trace
from support.sessions import ASKED, CLAIM, COMPLAINT, SESSION


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "run.jsonl", *SESSION)


def flat(text):
    return " ".join(text.split())


def test_every_level_gives_the_same_incidents_and_only_two_quote_the_person(cli, trace):
    quotes, found = {}, set()
    for keep in ("metadata", "evidence", "excerpts", "full"):
        diagnosis = json.loads(cli("explain", trace, "--keep", keep, "--json").stdout)
        (incident,) = diagnosis["incidents"]
        steps = tuple(cited["step"] for cited in (*incident["evidence"], incident["reaction"]))
        found.add((diagnosis["verdict"], incident["kind"], steps))
        quotes[keep] = incident["reaction"]["quote"]
    assert len(found) == 1
    assert quotes == {"metadata": None, "evidence": None, "excerpts": COMPLAINT, "full": COMPLAINT}


def test_excerpts_change_no_quote_of_a_reply_or_a_call():
    plain, more = (run_of(*SESSION, keep=keep).steps for keep in ("evidence", "excerpts"))
    assert [s.quote for s in plain if s.kind != "prompt"] == [
        s.quote for s in more if s.kind != "prompt"
    ]
    assert [step.excerpt for step in more[:3]] == [ASKED, "I will change the rate first.", CLAIM]
    assert not any(step.excerpt or step.body for step in plain)


def test_a_long_message_keeps_its_start_and_its_end():
    text = f"First words. {'filler ' * 500}middle {'filler ' * 500}Last words."
    quote = run_of(prompt(text), reply(), keep="excerpts").steps[0].quote
    assert quote.startswith("First words.")
    assert quote.endswith("Last words.")
    assert "middle" not in quote
    assert len(quote) <= 4000


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_has_the_words_of_the_person_only_on_request(kind, cli, trace):
    export = ("export", trace, "--keep", "excerpts", "--as", kind, "--out", "-")
    text = cli(*export).stdout
    assert text
    assert "giraffe" not in text
    assert "zebra" not in text
    assert "giraffe" in cli(*export, "--with-prompts").stdout


def test_the_python_api_and_the_replay_leave_them_out_too(cli, trace, tmp_path):
    debugger, out = Debugger(), tmp_path / "report.md"
    (run,) = debugger.import_file(trace, keep="excerpts")
    assert "giraffe" not in debugger.export(run, out)[0].read_text()
    assert "giraffe" in debugger.export(run, out, with_prompts=True)[0].read_text()
    assert "giraffe" not in cli("replay", "last", "--out", "-").stdout


def test_a_v1_export_of_excerpts_reads_back_as_evidence(cli, trace, tmp_path, workbench):
    out = tmp_path / "out.jsonl"
    cli("export", trace, "--keep", "excerpts", "--with-prompts", "--out", out)
    assert json.loads(out.read_text().splitlines()[0])["keep"] == "evidence"
    run = workbench.load(*workbench.import_file(out, keep="full"))
    assert (run.header.keep, run.steps[0].quote) == ("evidence", None)
    assert [incident.turn for incident in diagnose(run).incidents] == [1]


def test_neither_an_agent_nor_a_narrating_model_gets_the_words(cli, workbench, trace, tmp_path):
    run = workbench.load(*workbench.import_file(trace, keep="excerpts"))
    tools = AgentTools(workbench, tmp_path, "rundebug")
    asked = [
        ("explain", {}),
        ("explain", {"turn": 1}),
        ("timeline", {"step": 4}),
        ("timeline", {"grep": "giraffe"}),
        ("replay", {}),
    ]
    answers = [tools.call(f"rundebug_{name}", {"run": "last", **more}) for name, more in asked]
    assert not any(answer.refused for answer in answers)
    assert answers[1].lines[0] == "TURN 1 OF 3 WENT WRONG"
    cli("config", "set", "lanes.model", "true")
    narrated = cli("explain", run.id, "--narrate", "--dry-run").stdout
    assert "<record>" in narrated
    texts = [*(each.as_json() for each in answers), narrated]
    assert [text for text in texts if "giraffe" in text or "zebra" in text] == []


def test_one_turn_shows_what_was_asked_and_only_its_own_steps(cli, trace):
    first, last = (cli("explain", trace, "--keep", "excerpts", "--turn", n).stdout for n in (1, 3))
    assert f'Asked "{ASKED}"' in flat(first)
    assert COMPLAINT in flat(first)
    assert 'agent "You\'re right, I missed the page."' in flat(first)
    assert "It is two" not in first
    assert last.startswith("TURN 3 OF 3\n")
    assert "miss about half" in last


def test_one_turn_as_json_fits_the_schema(cli, trace):
    first, last = (json.loads(cli("explain", trace, "--turn", n, "--json").stdout) for n in (1, 3))
    validator("diagnosis-v1").validate(first)
    assert (len(first["incidents"]), first["totals"]["steps"]) == (1, 3)
    assert (last["incidents"], last["totals"]["steps"]) == ([], 2)


@pytest.mark.parametrize("number", [0, 4])
def test_a_turn_that_does_not_exist_is_refused(number, cli, trace):
    result = cli("explain", trace, "--turn", number)
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"has no turn {number}: it has 3 turns" in result.stderr


def test_the_timeline_marks_the_turn_and_its_steps(cli, trace):
    text = cli("timeline", trace).stdout
    assert text.count("Went wrong") == 1
    assert "\n! 4 prompt" in text
    record = json.loads(cli("timeline", trace, "--only", "incidents", "--json").stdout)
    roles = {step["step"]: step["incidents"][0]["role"] for step in record["steps"]}
    assert roles[4] == "reaction"
    assert roles[record["incidents"][0]["evidence"][0]["step"]] == "decisive"
    assert 8 not in roles


def test_paths_are_relative_on_screens_and_in_exports_and_whole_in_json(cli, trace):
    cli("import", trace, "--keep", "full")
    exports = {kind: ("export", "last", "--as", kind, "--out", "-") for kind in KINDS}
    screens = [("timeline", "last"), ("replay", "last"), ("explain", "last", "--turn", 1)]
    screens.append(("timeline", "last", "--touching", "/srv/shop/src"))
    for words in (*screens, *(exports[kind] for kind in ("md", "html", "v1", "otlp", "py"))):
        text = cli(*words).stdout
        assert "src/tax.py" in text, words
        assert "/srv/shop" not in text, words
    assert "/srv/shop/src/tax.py" in cli("timeline", "last", "--json").stdout
