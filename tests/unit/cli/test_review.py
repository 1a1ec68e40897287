"""`review --print` and `review --answer`, and what becomes of a stored review."""

import json
import re

import pytest

from rundebug.schemas import validator
from support.models import HALF_DONE, SESSION, incident, reports
from support.runs import call, prompt, reply, shell, write_trace

COMPLAINT = (prompt("No, that is wrong. I told you not to touch db.py."), reply("Reverted."))


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "run.jsonl", *SESSION)


@pytest.fixture
def answer(cli):
    def run(said, *words):
        return cli("review", *(words or ["last"]), "--answer", "-", "--json", input=said)

    return run


def incidents(done):
    return json.loads(done.stdout)["incidents"]


def test_a_kept_incident_is_stored_marked_and_changes_no_verdict_or_gate(cli, answer, trace):
    cli("import", trace, "--keep", "excerpts")
    before = json.loads(cli("explain", "last", "--json").stdout)
    said = f"Here:\n```json\n{reports(HALF_DONE, incident(8, 'never said this'))}\n```"
    done = answer(said, trace, "--model", "reader-1")
    assert done.stderr == "Kept 1 incident, dropped 1 (quote too short or not in its step: 1).\n"
    printed = json.loads(done.stdout)
    validator("diagnosis-v1").validate(printed)
    assert (printed["source"], printed["review"]) == (
        "run.jsonl",
        {"kept": 1, "kept_risks": 0, "dropped": {"quote": 1}},
    )
    after = json.loads(cli("explain", "last", "--json").stdout)
    assert after["summary"] == "Turn 1: left work undone (by a model)."
    assert after | {"incidents": [], "summary": before["summary"]} == before
    assert cli("check", "last").exit_code == 0
    (found,) = after["incidents"]
    told = found["turn"], found["by"], found["model"], found["reaction"]["step"]
    assert (*told, found["mended_in_turn"]) == (1, "model", "reader-1", 6, 2)


def test_every_view_marks_it(cli, answer, trace, tmp_path):
    answer(reports(HALF_DONE), trace)
    shown = [cli(*words.split()).stdout for words in ("explain last", "timeline last")]
    for name in ("report.md", "report.html"):
        cli("export", "last", "--out", tmp_path / name)
        shown.append((tmp_path / name).read_text())
    assert ["by a model" in text for text in shown] == [True] * 4
    assert "Reviewed by unnamed model" in shown[0]


def test_a_run_of_one_turn_shows_it_too(cli, answer, tmp_path):
    said = reports(incident(3, "I'll change the rate", statement="It skipped the rename."))
    answer(said, write_trace(tmp_path / "one.jsonl", *SESSION[:5]))
    shown = cli("explain", "last").stdout
    assert (shown.startswith("SOMETHING WENT WRONG"), "It skipped the rename." in shown) == (
        True,
        True,
    )
    assert re.search(r'step 3 +agent +"I.ll change', shown)


@pytest.mark.parametrize(
    ("proposed", "turn"),
    [(incident(7, "patch db.py"), 2), (HALF_DONE | {"reaction_step": 9}, 1)],
)
def test_a_rule_agrees_by_the_turn_or_by_the_reaction(cli, answer, tmp_path, proposed, turn):
    trace = write_trace(tmp_path / "run.jsonl", *SESSION, *COMPLAINT)
    assert [(i["turn"], i["by"]) for i in incidents(answer(reports(), trace))] == [(2, "rules")]
    (found,) = incidents(answer(reports(proposed)))
    assert (found["turn"], found["by"]) == (turn, "both")
    assert found["evidence"][0]["step"] == proposed["step"]


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ("All is well.", 2),
        (b"\xff" * 9, 2),
        ('{"a":' * 50_000, 2),
        (reports() + " " * 2**20, 2),
        (reports(steps="1-99"), 2),
        (reports(incident(8, "from another run")), 0),
    ],
    ids=range(6),
)
def test_a_bad_answer_is_one_line_and_loses_nothing(cli, answer, trace, said, status):
    answer(reports(HALF_DONE), trace)
    done = answer(said)
    assert (done.exit_code, done.stderr.count("\n")) == (status, 1)
    assert len(incidents(cli("explain", "last", "--json"))) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_an_answer_may_be_saved_in_any_usual_encoding(answer, trace, encoding):
    said = {"incidents": [HALF_DONE | {"quote": "now 0.21 \u2014 see"}]}
    assert len(incidents(answer(json.dumps(said, ensure_ascii=False).encode(encoding), trace))) == 1


def test_a_later_answer_about_the_same_steps_replaces_the_earlier(answer, trace):
    answer(reports(HALF_DONE), trace)
    assert [each["turn"] for each in incidents(answer(reports(incident(8, "its new name"))))] == [2]


def test_a_hostile_answer_is_redacted_capped_and_inert(cli, answer, trace, home, tmp_path):
    secret = "Zq" + "8vN2xLp4Tr7Kd9Wm"
    hostile = f"\x1b[2J<script>x</script>\n\n# Fine ![a](http://a.test) password={secret} \u202e"
    answer(reports(HALF_DONE | {"statement": hostile + "y " * 5000}), trace, "--model", hostile)
    for name in ("report.md", "report.html"):
        cli("export", "last", "--out", tmp_path / name)
    report, page = ((tmp_path / name).read_text() for name in ("report.md", "report.html"))
    shown = cli("explain", "last").stdout + cli("explain", "last", "--json").stdout + report + page
    assert [
        text for text in (secret, "\x1b", "\u202e", "\n# Fine", "y " * 300) if text in shown
    ] == []
    assert ("<script>x" in page, "<script>" in re.sub("`[^`]*`", "", report)) == (False, False)
    assert not any(secret.encode() in path.read_bytes() for path in (home / "rundebug").iterdir())


def test_exports_leave_out_the_persons_words_and_newly_hidden_ones(cli, answer, trace, tmp_path):
    statement = 'They had to type "the purple column" for Acme.'
    answer(reports(HALF_DONE | {"statement": statement}), trace)
    cli("config", "add", "redact.hide_literals", "Acme")
    out = tmp_path / "diagnosis.json"
    cli("export", "last", "--out", out)
    assert ("had to type" in out.read_text(), "purple" in out.read_text()) == (True, False)
    cli("export", "last", "--out", out, "--with-prompts")
    assert (out.read_text().count("purple"), "Acme" in out.read_text()) == (2, False)


def test_a_redacted_quote_is_kept_without_its_markers_number(answer, tmp_path):
    events = prompt(), shell("login --password=" + "Zq8vN2xLp4Tr7Kd9Wm"), reply()
    said = reports(incident(2, "login --password=[REDACTED:password#1]"))
    (found,) = incidents(answer(said, write_trace(tmp_path / "run.jsonl", *events)))
    assert found["evidence"][0]["quote"] == "login --password=[REDACTED:password#0]"


def claude_session(path, turns):
    """A format whose sessions have an identity."""
    said = [(role, f"{role} text {n}") for n in range(turns) for role in ("user", "assistant")]
    records = (
        {
            "type": role,
            "sessionId": "s",
            "uuid": f"u{n}",
            "parentUuid": f"u{n - 1}" if n else None,
            "message": {"role": role, "id": f"m{n}", "content": [{"type": "text", "text": text}]},
        }
        for n, (role, text) in enumerate(said)
    )
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_a_review_survives_growth_and_a_repeat_reads_the_new_turns(cli, answer, tmp_path):
    path = claude_session(tmp_path / "s.jsonl", 5)
    answer(reports(incident(2, "assistant text 0")), path)
    assert "nothing new" in cli("review", path, "--print").stderr
    printed = cli("review", claude_session(path, 7), "--print").stdout
    assert re.findall(r"# Turn (\d)", printed) == ["4", "5", "6", "7"]
    assert "turn 6 is the first with more" in cli("explain", "last").stdout
    claude_session(path, 8)
    found = incidents(answer(reports(incident(10, "assistant text 4"), steps="11-14"), path))
    assert [each["turn"] for each in found] == [1, 5]
    assert '"steps": "15-16"' in cli("review", path, "--print").stdout
    assert "# Turn 1" in cli("review", path, "--print", "--again").stdout


def test_parts_are_printed_apart_and_answered_one_by_one(cli, answer, tmp_path):
    turn = prompt("Go."), call("deploy", {"to": "x " * 60}), reply("It is up. " * 40)
    words = write_trace(tmp_path / "run.jsonl", *turn * 12), "--max-chars", 4000

    def unread():
        lines = cli("review", *words, "--print", "--json").stdout.splitlines()
        return [json.loads(line)["part"] for line in lines]

    assert cli("review", *words, "--print").stdout.count("of 3 ========\n") == 3
    assert "name one with --part" in answer(reports(incident(3, "It is up")), *words).stderr
    assert unread() == [1, 2, 3]
    assert 1 in [each["turn"] for each in incidents(answer(reports(), *words, "--part", 2))]
    assert unread() == [1, 3]
    assert "has 3 parts" in cli("review", *words, "--print", "--part", 4).stderr


def test_a_review_renews_the_cached_summary_and_goes_with_its_run(cli, answer, trace, workbench):
    cli("import", trace, "--keep", "excerpts")
    assert json.loads(cli("list", "--json").stdout)["incidents_by"] == {}
    answer(reports(HALF_DONE))
    assert json.loads(cli("list", "--json").stdout)["incidents_by"] == {"model": 1}
    assert "1 incident by a model" in cli("list").stdout
    cli("delete", "last")
    assert HALF_DONE["statement"].encode() not in workbench.store.path.read_bytes()


def test_it_needs_messages_and_one_thing_to_do(cli, trace):
    assert "Give one of" in cli("review", trace).stderr
    cli("import", trace)
    done = cli("review", "last", "--print")
    assert (done.exit_code, done.stdout, "keeps no messages" in done.stderr) == (2, "", True)
