"""What leaves for a model's endpoint, and what comes back from one that misbehaves."""

import json
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rundebug.hermes_adapter.surfaces import slash
from support import plant_secrets
from support.models import STORY, connect, incident, reports, serving, uses
from support.runs import write_trace
from support.scripted_model import ScriptedModel

KEY = "plain" + "-words-for-a-key"
COMMANDS = pytest.mark.parametrize("words", [["explain", "--narrate"], ["rerun", "--from", "2"]])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.heard.append(self.headers)
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        with suppress(OSError):
            for piece in self.server.pieces:
                self.wfile.write(piece)
                time.sleep(0.01)

    def log_message(self, *_):
        pass


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "run.jsonl", *STORY)


@pytest.fixture
def raw(cli):
    """A server that answers with whatever bytes it is given."""
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as server:
        server.status, server.pieces, server.heard = 200, [], []
        connect(cli, f"http://127.0.0.1:{server.server_port}/v1")
        yield server


def stored(home):
    return b"".join(path.read_bytes() for path in (home / "rundebug").iterdir())


@COMMANDS
def test_the_lane_is_off_until_it_is_turned_on_and_set_up(cli, trace, workbench, words):
    off = cli(*words, trace, "--dry-run")
    assert (off.exit_code, "rundebug config set lanes.model true" in off.stderr) == (2, True)
    cli("config", "set", "lanes.model", "true")
    assert "config set model.base_url" in cli(*words, trace).stderr
    assert workbench.store.ids() == []


@pytest.mark.parametrize(
    "typed",
    ["explain last --narrate", "rerun last --from 2", "bisect last", "review last --with openai"],
)
def test_a_chat_cannot_start_an_experiment(cli, raw, trace, typed):
    cli("import", trace, "--keep", "full")
    assert "only at the command line" in slash(typed)
    assert raw.heard == []


@pytest.mark.parametrize(
    ("status", "pieces", "said", "requests"),
    [
        (401, [KEY.encode()], "HTTP 401", 1),
        (429, [], "HTTP 429", 3),
        (500, [], "HTTP 500", 3),
        (307, [], "HTTP 307", 1),
        (200, [b"<html>\xff"], "not answer with a chat completion", 1),
        (200, [b'{"choices": [null]}'], "not answer with a chat completion", 1),
        (200, [b"[" * 100_000], "not answer with a chat completion", 1),
        (200, [b" " * 2**20] * 3, "more than 1 MiB", 1),
        (200, [b" "] * 1000, "did not answer in time", 1),
    ],
    ids=lambda value: "body" if isinstance(value, list) else None,
)
def test_a_bad_answer_is_one_line_that_quotes_nothing(
    cli, raw, trace, status, pieces, said, requests
):
    raw.status, raw.pieces = status, pieces
    done = cli("rerun", trace, "--from", 2, "--timeout", 2 if len(pieces) > 3 else 60)
    assert (done.exit_code, done.stdout, len(raw.heard)) == (2, "", requests)
    assert (said in done.stderr, KEY in done.stderr, done.stderr.count("\n")) == (True, False, 1)


def test_a_silent_server_and_an_absent_one_are_told_apart(cli, trace):
    with serving(ScriptedModel({"turns": [], "aux": {"": {"delay": 600}}})) as server:
        connect(cli, server.url)
        assert "in time" in cli("explain", trace, "--narrate", "--timeout", 0.2).stderr
    assert "cannot be reached" in cli("explain", trace, "--narrate").stderr


@COMMANDS
def test_only_the_named_key_is_sent_and_it_is_never_kept_or_shown(
    cli, raw, trace, home, monkeypatch, words
):
    message = {"content": reports(incident(3, "pytest -q", statement=f"I saw {KEY} today."))}
    raw.pieces = [json.dumps({"model": KEY, "choices": [{"message": message}]}).encode()]
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "for-another-server")
    cli("config", "set", "model.api_key_env", "MODEL_KEY")
    assert "holds no key" in cli(*words, trace).stderr
    monkeypatch.setenv("MODEL_KEY", KEY)
    shown = cli(*words, trace).output + cli(*words, trace, "--dry-run").output
    assert ("today." in shown, KEY in shown, KEY.encode() in stored(home)) == (True, False, False)
    cli("config", "unset", "model.api_key_env")
    cli(*words, trace)
    assert [headers["Authorization"] for headers in raw.heard] == [f"Bearer {KEY}", None]
    assert not any("for-another-server" in str(headers) for headers in raw.heard)


def test_no_planted_secret_is_sent(cli, tmp_path):
    plant_secrets.build(seed=0).write(tmp_path)
    cli("import", tmp_path / "trace.jsonl", "--keep", "full")
    steps = json.loads(cli("explain", "last", "--json").stdout)["totals"]["steps"]
    with serving(ScriptedModel({"turns": [{"say": "Done."}]})) as server:
        connect(cli, server.url)
        cli("explain", "last", "--narrate", "--max-chars", 10**7)
        cli("rerun", "last", "--from", steps, "--note", "Go on.")
    printed = cli("review", "last", "--print").stdout
    assert printed.count("[REDACTED:") > 50
    assert [json.dumps(each).count("[REDACTED:") > 300 for each in server.requests] == [True, True]
    (tmp_path / "sent.json").write_text(json.dumps([server.requests, printed]))
    assert plant_secrets.check(tmp_path, [tmp_path / "sent.json"]) == 0


def test_notes_replies_and_newly_hidden_text_are_redacted_too(cli, trace, home):
    noted, said, passed = (f"{start}8vN2xLp4Tr7Kd9Wm" for start in ("Zq", "Yb", "Xc"))
    looks = uses("terminal", command="pytest -q", description=f"token={passed}")
    script = {
        "turns": [looks | {"say": f"password={said}"}, {"say": f"It was {said}."}],
        "aux": {
            "": {"say": reports(incident(3, "pytest -q", statement=f"It used password={said}"))}
        },
    }
    cli("import", trace, "--keep", "full")
    cli("config", "add", "redact.hide_literals", "test_rate")
    with serving(ScriptedModel(script)) as server:
        connect(cli, server.url)
        shown = cli("explain", "last", "--narrate").stdout
        shown += cli("rerun", "last", "--from", 3, "--note", f"Use password={noted}").stdout
    sent = json.dumps(server.requests)
    assert (len(server.requests), "test_rate" in sent, "It used" in shown) == (3, False, True)
    for secret in (noted, said, passed):
        assert secret not in shown + sent
        assert secret.encode() not in stored(home)
