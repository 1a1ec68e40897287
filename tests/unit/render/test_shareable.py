"""What every export leaves behind."""

import json

import pytest

from rundebug.cli.agent import AgentTools
from rundebug.core.render.export import KINDS
from support.runs import call, prompt, reply, shell, write_trace
from support.sessions import SESSION

FOLDER = "/srv/clients/billing"
UNCITED = ("change the rate first", "It is two", "zebra", "giraffe")


def exported(cli, trace, kind, *options, keep="excerpts"):
    done = cli("export", trace, "--keep", keep, "--as", kind, "--out", "-", *options)
    assert done.stdout, done.stderr
    return done.stdout


def claude_session(path, *calls, said="Done.", folder=FOLDER):
    """A session that names its folder. Each call is a command and its error, if any."""
    messages = [("user", "Deploy it.")]
    for n, (command, output) in enumerate(calls):
        use = {"type": "tool_use", "id": f"t{n}", "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": f"t{n}", "content": output}
        messages += [("assistant", [use]), ("user", [result | {"is_error": bool(output)}])]
    messages.append(("assistant", [{"type": "text", "text": said}]))
    records = (
        {"type": role, "uuid": f"{path.stem}-{n}"}
        | {"sessionId": path.stem, "cwd": folder, "message": {"role": role, "content": content}}
        for n, (role, content) in enumerate(messages)
    )
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "session.jsonl", *SESSION)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("options", [(), ("--turn", "1-3")])
def test_of_the_prose_only_cited_quotes_are_exported(kind, options, cli, trace):
    text = exported(cli, trace, kind, *options)
    assert not [words for words in UNCITED if words in text]
    assert "surcharge is implemented" in text or kind in ("mermaid", "otlp")


@pytest.mark.parametrize("kind", ["html", "v1", "py"])
def test_with_prompts_and_full_keep_the_dialogue(kind, cli, trace):
    for text in (
        exported(cli, trace, kind, "--with-prompts"),
        exported(cli, trace, kind, keep="full"),
    ):
        assert all(words in text for words in UNCITED)


def test_an_agent_gets_no_uncited_prose(workbench, trace, tmp_path):
    [run] = workbench.import_file(trace, keep="excerpts")
    tools = AgentTools(workbench, tmp_path, "rundebug")
    for name in ("explain", "timeline", "replay"):
        answer = tools.call(f"rundebug_{name}", {"run": run.run_id})
        assert not answer.refused
        assert not [words for words in UNCITED if words in answer.as_json()]


@pytest.mark.parametrize("name", ["trace.jsonl", "replay.py"])
def test_it_reads_back_with_the_same_diagnosis_and_quotes(name, workbench, trace, tmp_path):
    def told(run):
        found = workbench.explain(run)
        evidence = (each for incident in found.incidents for each in incident.evidence)
        cited = [(each.step, each.quote.removeprefix("/srv/shop/")) for each in evidence]
        return found.verdict, [each.kind for each in found.incidents], cited

    [run] = workbench.import_file(trace, keep="excerpts")
    [again] = workbench.import_file(*workbench.export(run, tmp_path / name))
    assert told(run)[2]
    assert told(again) == told(run)


def test_the_reason_for_a_rejection_is_the_persons_words(cli, tmp_path):
    rejected = call("Bash", {"command": "rm -r build"}, "Rejected: ask the okapi team", "denied")
    trace = write_trace(tmp_path / "t.jsonl", prompt(), rejected, shell("ls"), reply())
    assert "okapi" not in exported(cli, trace, "v1")
    assert "okapi" in exported(cli, trace, "v1", "--with-prompts")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("keep", ["excerpts", "full"])
def test_no_export_says_whose_it_is(kind, keep, cli, tmp_path):
    trace = claude_session(
        tmp_path / "s.jsonl",
        (f"cd {FOLDER} && cat {FOLDER}/a.py", f"error: file://{FOLDER}/a.py is missing"),
        ("ls ~/.cache/-srv-clients-billing/ quillfeather-notes", "error: not found"),
        ("ssh root@kestrel-02 ./restart", "error: kestrel-02 refused Ilka Brandvold"),
        said="See https://github.com/quillfeather/billing.\nAuthor: Ilka Brandvold",
    )
    text = exported(cli, trace, kind, keep=keep)
    assert not [word for word in ("clients", "quillfeather", "kestrel", "Ilka") if word in text]


def test_the_folders_above_the_project_and_windows_spellings_go_too(cli, tmp_path):
    for folder, command, shown in [
        ("/home/dev/okapi/billing", "ls /home/dev/okapi/lib ~/okapi", "ls ../lib .."),
        ("C:\\okapi\\billing", "ls C:/okapi/billing/src", "ls src"),
        ("C:\\okapi\\billing", "ls C--okapi-billing/src", "ls /<project>/src"),
    ]:
        trace = claude_session(tmp_path / "s.jsonl", (command, "error"), folder=folder)
        assert shown in exported(cli, trace, "v1")


def test_the_name_that_git_prints_is_hidden(cli, tmp_path):
    asked = shell("git config user.name", "Ilka Brandvold\n")
    trace = write_trace(tmp_path / "t.jsonl", prompt(), asked, reply("You are Ilka."))
    assert "Ilka" not in exported(cli, trace, "py", keep="full")


def test_the_history_page_names_no_owner_or_host(cli, tmp_path, workbench):
    for n in range(3):
        failing = ("quillfeather-sync kestrel-02", "bash: quillfeather-sync: command not found")
        said = f"{n}: github.com/quillfeather/billing is on root@kestrel-02"
        calls = failing, ("npx quillfeather-sync kestrel-02", "")
        trace = claude_session(tmp_path / f"s{n}.jsonl", *calls, said=said)
        workbench.import_file(trace, keep="excerpts")
    cli("triage", "--out", tmp_path / "history.html")
    page = (tmp_path / "history.html").read_text()
    assert "[REDACTED:owner#1]-sync" in page
    assert "quillfeather" not in page
    assert "kestrel" not in page
