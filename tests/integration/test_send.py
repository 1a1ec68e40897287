"""`export --to`, over real HTTP on loopback, to a receiver built on opentelemetry-proto."""

import base64
import gzip
import os
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp

from rundebug.lanes import send as lane
from support.otlp import parse_otlp
from support.runs import prompt, reply, shell, write_trace

PROTOBUF = "application/x-protobuf"
TOKEN = "gh" + "p_" + "Zq7x4Lm9Kd2Rw8Vb5Nc1Ty6Hs3Jf0Pg7Ua2E"
CREDENTIAL = "open-sesame"


class Receiver(BaseHTTPRequestHandler):
    """Answers with the server's `script` of (status, headers, response), and then with 200."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        body = gzip.decompress(body) if self.headers["content-encoding"] == "gzip" else body
        binary = self.headers["content-type"] == PROTOBUF
        request = otlp.ExportTraceServiceRequest.FromString(body) if binary else parse_otlp(body)
        spans = request.resource_spans[0].scope_spans[0].spans
        self.server.seen.append((self.path, self.headers, body, spans))
        status, headers, answer = self.server.script.pop(0) if self.server.script else (200, {}, {})
        if status is None:
            return  # hang up
        if isinstance(answer, dict):
            response = otlp.ExportTraceServiceResponse(**answer)
            answer = response.SerializeToString() if binary else MessageToJson(response).encode()
        self.send_response(status)
        for name, value in ({"content-type": self.headers["content-type"]} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *words):
        pass


@pytest.fixture
def receiver(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OTEL_", "LANGFUSE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.seen, server.script, server.waits = [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(lane, "sleep", server.waits.append)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "run.jsonl", prompt(), shell(f"export GH={TOKEN}"), reply())


@pytest.fixture
def export(cli, receiver, trace):
    cli("config", "set", "lanes.send", "true")
    return lambda path="": cli("export", trace, "--keep", "full", "--to", receiver.url + path)


def test_nothing_is_sent_while_the_lane_is_off(cli, receiver, trace):
    done = cli("export", trace, "--to", receiver.url)

    assert (done.exit_code, receiver.seen) == (2, [])
    assert "config set lanes.send true" in done.stderr


@pytest.mark.parametrize("protocol", ["http/json", "http/protobuf", ""])
def test_a_collector_gets_the_redacted_spans(export, receiver, monkeypatch, protocol):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)

    assert "Sent 4 spans to 127.0.0.1" in export().stdout

    ((path, headers, body, spans),) = receiver.seen
    assert (path, headers["content-type"] == PROTOBUF) == ("/v1/traces", "json" not in protocol)
    assert (b"export GH=" in body, TOKEN.encode() in body) == (True, False)
    assert abs(spans[0].end_time_unix_nano / 1e9 - time.time()) < 3600  # the trace has no times
    assert {len(span.trace_id) for span in spans} == {16}


@pytest.mark.parametrize("protocol", ["http/json", "http/protobuf"])
def test_a_large_run_goes_in_batches_with_each_span_once(
    cli, export, receiver, tmp_path, monkeypatch, protocol
):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
    monkeypatch.setattr(lane, "BATCH_BYTES", 20_000)
    calls = [shell(f"make {number}", "built " * 500) for number in range(30)]
    path = write_trace(tmp_path / "large.jsonl", prompt(), *calls, reply())

    done = cli("export", path, "--keep", "full", "--to", receiver.url)

    ids = [span.span_id for *_, spans in receiver.seen for span in spans]
    assert f"Sent {len(set(ids))} spans" in done.stdout
    assert (len(ids) == len(set(ids)) > 30, len(receiver.seen) > 4) == (True, True)
    assert max(len(body) for _, _, body, _ in receiver.seen) < 21_000


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ((400, {}, {}), "(1 of 4 spans were sent before that)"),
        ((200, {}, {"partial_success": {"rejected_spans": 1}}), "rejected 1 of 4 spans"),
    ],
)
def test_a_later_batch_that_fails_fails_the_command(export, receiver, monkeypatch, second, said):
    monkeypatch.setattr(lane, "BATCH_BYTES", 1)
    receiver.script = [(200, {}, {}), second]

    done = export()

    assert (done.exit_code, said in done.stderr) == (2, True)


def test_headers_come_from_the_environment_and_go_nowhere_else(export, receiver, monkeypatch, home):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "authorization=wrong")
    monkeypatch.setenv(
        "OTEL_EXPORTER_OTLP_TRACES_HEADERS", f"Authorization=Bearer%20{CREDENTIAL},a=b"
    )
    receiver.script = [(401, {}, {"partial_success": {"error_message": CREDENTIAL}})]

    done = export(f"/custom?key={CREDENTIAL}")

    ((path, headers, _, _),) = receiver.seen
    assert (path, headers["authorization"]) == (f"/custom?key={CREDENTIAL}", f"Bearer {CREDENTIAL}")
    assert (done.exit_code, "HTTP 401" in done.stderr, CREDENTIAL in done.output) == (
        2,
        True,
        False,
    )
    stored = (each.read_bytes() for each in home.rglob("*") if each.is_file())
    assert not any(CREDENTIAL.encode() in content for content in stored)


def test_a_malformed_header_is_refused_without_being_shown(export, receiver, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", f"key={CREDENTIAL}%0Aevil")

    done = export()

    assert (done.exit_code, CREDENTIAL in done.output, receiver.seen) == (2, False, [])


@pytest.fixture
def langfuse_keys(monkeypatch):
    monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", "public")
    monkeypatch.setenv("LANGFUSE_SECRET_KEY", CREDENTIAL)


@pytest.mark.parametrize("path", ["", "/api/public/otel", "/api/public/otel/v1/traces"])
def test_langfuse_gets_its_keys_at_its_own_path(export, receiver, monkeypatch, langfuse_keys, path):
    monkeypatch.setenv("LANGFUSE_BASE_URL", receiver.url)

    assert export(path).exit_code == 0

    ((posted, headers, _, _),) = receiver.seen
    assert (posted, headers["x-langfuse-ingestion-version"]) == ("/api/public/otel/v1/traces", "4")
    assert base64.b64decode(headers["authorization"][6:]).decode() == f"public:{CREDENTIAL}"


def test_no_other_server_gets_the_langfuse_keys(export, receiver, langfuse_keys):
    assert (export().exit_code, export("/api/public/otel").exit_code) == (0, 2)

    assert [headers["authorization"] for _, headers, _, _ in receiver.seen] == [None]


def test_a_redirect_is_not_followed(export, receiver):
    receiver.script = [(307, {"location": f"{receiver.url}/elsewhere"}, {})]

    assert ("redirects" in export().stderr, len(receiver.seen)) == (True, 1)


def test_retries_back_off_or_wait_as_they_are_told(export, receiver):
    soon = formatdate(time.time() + 50, usegmt=True)
    told = [(429, {"retry-after": "7"}, {}), (503, {"retry-after": soon}, {})]
    receiver.script = [(None, {}, {}), (502, {}, {}), *told]

    assert export().exit_code == 0

    first, second, asked, dated = receiver.waits
    assert 0.5 <= first <= 1 <= second <= 2
    assert (asked, 8 < dated <= 50) == (7, True)


@pytest.mark.parametrize(
    ("status", "headers", "attempts"),
    [
        (400, {}, 1),
        (500, {}, 1),
        (504, {}, 5),
        (429, {"retry-after": "3600"}, 1),
        (200, {"content-type": "text/html"}, 1),
    ],
)
def test_it_gives_up_when_otlp_says_so(export, receiver, status, headers, attempts):
    receiver.script = [(status, headers, {})] * 9

    done = export()

    assert (done.exit_code, len(receiver.seen), done.stderr.count("\n")) == (2, attempts, 1)


@pytest.mark.parametrize("protocol", ["http/json", "http/protobuf"])
def test_a_partial_success_is_reported_and_not_retried(export, receiver, monkeypatch, protocol):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
    receiver.script = [(200, {}, {"partial_success": {"rejected_spans": 3}})]

    done = export()

    assert (done.exit_code, len(receiver.seen)) == (2, 1)
    assert "rejected 3 of 4 spans" in done.stderr


def test_a_warning_is_a_success(export, receiver):
    receiver.script = [(200, {}, {"partial_success": {"error_message": "old names"}})]

    assert "with a warning" in export().stdout


def test_a_url_that_is_not_plain_http_is_refused(cli, export, receiver, trace):
    with_password = receiver.url.replace("//", f"//me:{CREDENTIAL}@")
    for url in (with_password, receiver.url.removeprefix("http://")):
        done = cli("export", trace, "--to", url)
        assert (done.exit_code, CREDENTIAL in done.output, receiver.seen) == (2, False, [])


@pytest.mark.parametrize("same", [True, False])
def test_headers_go_only_to_the_collector_they_were_set_for(export, receiver, monkeypatch, same):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url if same else "https://a.invalid")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", f"key={CREDENTIAL}")

    export()

    assert [headers["key"] for _, headers, _, _ in receiver.seen] == [CREDENTIAL if same else None]


def test_the_body_is_compressed_on_request(export, receiver, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")

    export()

    ((_, headers, _, spans),) = receiver.seen
    assert (headers["content-encoding"], len(spans)) == ("gzip", 4)


@pytest.mark.parametrize("name", ["CERTIFICATE", "CLIENT_CERTIFICATE"])
def test_an_unreadable_certificate_is_refused(export, receiver, monkeypatch, trace, name):
    monkeypatch.setenv(f"OTEL_EXPORTER_OTLP_{name}", str(trace))

    assert ("certificate" in export().stderr, receiver.seen) == (True, [])


@pytest.mark.parametrize("body", [b"", b"OK", b"[1]", b"null", b"7", b'{"id": "job"}', b"\xff"])
def test_a_body_of_the_receivers_own_does_not_undo_a_success(export, receiver, body):
    receiver.script = [(200, {"content-type": "application/json"}, body)]

    assert export().exit_code == 0
