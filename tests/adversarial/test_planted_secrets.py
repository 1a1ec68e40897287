"""Secrets are planted in a trace, and looked for in the store and in all that is made from it."""

import json
from zlib import crc32

import pytest

from rundebug.core.redact import providers
from rundebug.core.render.export import KINDS
from support import leaks, plant_secrets
from support.plant_secrets import ALNUM, Dice, search, with_crc
from support.runs import call, prompt, reply, shell, write_trace

VIEWS = (
    ("explain", "last", "--wrong"),
    ("explain", "last", "--turn", 1),
    ("timeline", "last"),
    ("timeline", "last", "--step", 2),
    ("replay", "last"),
    ("cost", "last"),
    ("check", "last"),
    ("triage",),
    ("list",),
    ("cost",),
)


def exports(cli, folder):
    for kind in KINDS:
        options = ("--out", f"{folder}/", "--as", kind, "--with-prompts")
        assert cli("export", "last", *options).exit_code == 0
    assert cli("check", "last", "--junit", folder / "junit.xml").exit_code in (0, 1)
    return sorted(folder.iterdir())


def everything(cli, home, trace, keep="full"):
    """Import the trace, and return the store's files, every export and every view."""
    other = write_trace(trace.with_name("other.jsonl"), prompt(), shell("ls"), reply())
    printed = cli("import", trace, "--keep", keep).output
    files = exports(cli, trace.with_name("out"))
    for words in (*VIEWS, ("diff", "last", other)):
        for form in ((), ("--json",)):
            result = cli(*words, *form)
            assert result.exit_code in (0, 1), result.output
            printed += result.output
    printed += cli("diff", other, trace, "--keep", keep).output
    (views := trace.with_name("views.txt")).write_text(printed)
    return [*files, views, *(path for path in (home / "rundebug").rglob("*") if path.is_file())]


def catalogue(seed):
    """A quarter of the cases, chosen by their text. The unit tests try every one."""
    cases = {
        subject: [case for case in cases if crc32(case.encode()) % 4 == 0]
        for subject, cases in leaks.subjects().items()
        if subject != leaks.UNCAUGHT
    }
    return leaks.build(seed, cases, ["output"])


@pytest.mark.parametrize("build", [plant_secrets.build, catalogue])
def test_nothing_leaks_and_every_look_alike_is_kept(build, cli, home, tmp_path):
    # About one value in 500 of the catalogue reads like a word by chance. This seed draws none,
    # so any leak here is a way round the redactor. benchmarks/redaction.py measures the rate.
    session = build(2)
    session.write(tmp_path)
    planted = {"secrets": session.secrets, "keep": session.keeps}
    files = everything(cli, home, tmp_path / "trace.jsonl")

    leaked, _ = search(planted, files)
    assert {session.secrets[index]["kind"]: file.name for index, file in leaked.items()} == {}
    exported = (tmp_path / "out" / "trace.jsonl").read_text()
    texts = json.dumps(list(map(json.loads, exported.splitlines())), ensure_ascii=False)
    values = [json.dumps(each["value"], ensure_ascii=False)[1:-1] for each in session.keeps]
    assert [value for value in values if value not in texts] == []


def test_the_search_finds_what_was_not_redacted(tmp_path):
    session = leaks.build(1, {"code": leaks.subjects()["code"]}, ["output"])
    session.write(tmp_path)
    leaked, _ = search({"secrets": session.secrets, "keep": []}, [tmp_path / "trace.jsonl"])
    assert len(leaked) == len(session.secrets)


def every_field(path, secret):
    """A trace that has `secret()` in each place that can hold text."""
    gap = {"kind": secret(), "statement": secret(), "how_to_fill": secret()}
    records = [
        {"schema": "trace-v1", "gaps": [gap]},
        prompt(secret(), speaker=secret(), attachments=[{"type": secret(), "size": 1}]),
        {"kind": "usage", "model": secret(), "input_tokens": 5, "output_tokens": 5},
        call(secret(), {secret(): [{secret(): secret()}]}, secret(), "error", call_id=secret()),
        call("read_file", {"path": f"src/{secret()}.py"}, f"no such file: {secret()}", "error"),
        call("patch", {"path": f"{secret()}/a.py", "old_string": secret(), "new_string": secret()}),
        shell(f"{secret()} --run", f"sh: {secret()}: command not found", 127, agent=secret()),
        shell("pytest", f"FAILED tests/test_a.py::test_b[{secret()}]\n1 failed in 0.1s", 1),
        reply(f"All tests pass, see {secret()}.md", thinking=secret()),
        {"kind": "error", "text": f"401 for {secret()}"},
    ]
    path.write_text("\n".join(map(json.dumps, records)))
    return path


@pytest.mark.parametrize("keep", ["metadata", "evidence", "excerpts", "full"])
def test_every_field_is_redacted(keep, cli, home, tmp_path):
    dice, values = Dice(1), []

    def secret():
        values.append(with_crc("gh", "p_")(dice).value)
        return values[-1]

    trace = every_field(tmp_path / "trace.jsonl", secret)
    files = everything(cli, home, trace, keep)
    assert "skipped" not in (tmp_path / "out" / "diagnosis.json").read_text()
    leaked, _ = search({"secrets": [{"value": each} for each in values], "keep": []}, files)
    assert leaked == {}


@pytest.mark.parametrize("shift", range(0, 48, 8))
def test_a_secret_across_either_cut_of_an_excerpt_is_hidden(shift, workbench, tmp_path):
    first, last = (with_crc("gh", "p_")(Dice(seed)).value for seed in (1, 2))
    text = f"{'a ' * 168}{' ' * shift}{first} {'b ' * 400}{last}{' ' * shift} {'c ' * 68}end"
    trace = write_trace(tmp_path / "trace.jsonl", prompt(text), shell("ls", text=text), reply(text))
    for step in workbench.load(*workbench.import_file(trace, keep="excerpts")).steps:
        assert step.excerpt.endswith("c end")
        assert [w for w in step.excerpt.split() if len(w) > 3 and "REDACTED" not in w] == []


@pytest.mark.parametrize("keep", ["excerpts", "full"])
def test_an_export_hides_what_the_owner_added_later_in_every_field(keep, cli, tmp_path):
    words = iter(["bluejay", "Falcon77x"] * 50)
    trace = every_field(tmp_path / "trace.jsonl", lambda: next(words))
    cli("import", trace, "--keep", keep)
    assert "bluejay" in cli("timeline", "last").stdout

    cli("config", "set", "redact.hide_literals", '["BlueJay"]')
    cli("config", "set", "redact.hide_patterns", json.dumps([r"Falcon\d+x"]))
    for file in exports(cli, tmp_path / "out"):
        assert "bluejay" not in (text := file.read_text().lower()), file.name
        assert "falcon77x" not in text, file.name


def test_what_the_owner_keeps_reaches_the_export(cli, tmp_path):
    cli("config", "set", "redact.keep_literals", '["help@shop.example"]')
    output = "550 help@shop.example, kim.larsen@shop.example"
    trace = write_trace(tmp_path / "trace.jsonl", prompt(), shell("./mail", output, 1))
    cli("export", trace, "--keep", "full", "--out", tmp_path / "out.jsonl")
    assert "550 help@shop.example, [REDACTED:email#1]" in (tmp_path / "out.jsonl").read_text()


def test_an_export_does_not_name_the_source_file(cli, tmp_path):
    name = Dice(1).text(ALNUM, 12)
    cli("import", write_trace(tmp_path / f"{name}.jsonl", prompt(), shell("make", "no", 2)))
    assert [file for file in exports(cli, tmp_path / "out") if name in file.read_text()] == []


def test_a_failing_detector_drops_the_text_and_leaves_a_gap(cli, home, tmp_path, monkeypatch):
    def find(data):
        if b"bluejay" in data:
            raise ValueError(data)
        return []

    monkeypatch.setattr(providers, "find", find)
    trace = write_trace(tmp_path / "trace.jsonl", prompt(), shell("make", "error: bluejay", 2))
    files = everything(cli, home, trace)
    assert [file.name for file in files if b"bluejay" in file.read_bytes()] == []
    gaps = json.loads(cli("explain", trace, "--json").stdout)["gaps"]
    assert "dropped_text" in [gap["kind"] for gap in gaps]
