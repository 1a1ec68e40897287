"""`export --names`, with a real spaCy model where one is installed."""

from importlib.util import find_spec

import pytest

from rundebug.core.redact import Redactor, presidio
from support.runs import prompt, reply, shell, write_trace

needs_model = pytest.mark.skipif(
    not find_spec("en_core_web_sm"), reason="spaCy's en_core_web_sm is not installed"
)


@pytest.fixture
def trace(tmp_path):
    return write_trace(
        tmp_path / "run.jsonl",
        prompt("Please send the report to Margaret Thompson before noon."),
        shell("./send.sh", "Error: the mailbox of Daniel Robertson is full\nValueError", 1),
        reply("I could not send it."),
    )


@needs_model
def test_names_are_hidden_only_on_request(trace, cli, tmp_path):
    out = tmp_path / "out.jsonl"
    cli("export", trace, "--keep", "full", "--out", out)
    assert "Margaret Thompson" in out.read_text()

    assert cli("export", "last", "--names", "--out", out).exit_code == 0
    text = out.read_text()
    assert [name for name in ("Margaret", "Thompson", "Daniel", "Robertson") if name in text] == []
    assert "the mailbox of [REDACTED:name#2] is full\\nValueError" in text


@needs_model
def test_a_name_is_found_far_into_a_text_that_is_not_ascii():
    filler = "größer als gedacht. " * 999  # the name lies across the border of two chunks
    hidden = Redactor(finders=[presidio.People()]).text(
        f"{filler}I spoke to Margaret Thompson today."
    )
    assert hidden.endswith("I spoke to [REDACTED:name#1] today.")


@needs_model
def test_a_name_found_once_is_hidden_where_the_model_would_miss_it(trace, cli, tmp_path):
    more = shell("ls", "owner=margaret_thompson\n| Thompson | 3 |", 1)
    write_trace(trace, more, prompt("Please send the report to Margaret Thompson before noon."))
    cli("export", trace, "--keep", "full", "--names", "--out", tmp_path / "out.jsonl")
    assert "thompson" not in (tmp_path / "out.jsonl").read_text().lower()


def test_without_a_model_it_refuses_and_says_what_to_install(trace, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(presidio, "_MODELS", ("no_such_model",))
    presidio.load.cache_clear()
    result = cli("export", trace, "--names", "--out", tmp_path / "report.md")
    assert result.exit_code == 2
    assert "spacy download en_core_web_sm" in result.stderr
    assert not (tmp_path / "report.md").exists()
