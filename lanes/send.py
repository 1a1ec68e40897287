"""The lane `send`: posts an export over OTLP/HTTP, to a collector or to Langfuse."""

import base64
import gzip
import json
import os
import random
import re
import ssl
from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import sleep, time, time_ns
from urllib.parse import unquote

from ..core.errors import RundebugError, missing_extra
from ..core.model import Json
from ..core.render.exports.otlp import UNTIMED

try:
    import httpx
    from google.protobuf import json_format, message
    from opentelemetry.proto.collector.trace.v1 import trace_service_pb2
except ImportError:
    raise missing_extra("send", "httpx>=0.28", "opentelemetry-proto>=1.30") from None

JSON, PROTOBUF = "application/json", "application/x-protobuf"
RETRYABLE = (429, 502, 503, 504)  # OTLP forbids a retry after any other status
ATTEMPTS = 5
BATCH_BYTES = 1_000_000  # the Collector takes 20 MiB, and an nginx in front of it 1 MiB
LONGEST_WAIT, TIMEOUT = 60, 30  # seconds
HINTS = {
    401: "check the credentials in the environment, and the server that it names for them",
    403: "check the credentials in the environment",
    404: "check the URL's path",
    413: "import the run at a lower --keep",
    415: "set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json, whichever it takes",
}

TRACES, LANGFUSE_OTEL = "/v1/traces", "/api/public/otel"
LANGFUSE_CLOUD = "https://cloud.langfuse.com"
HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+)\s*=\s*([ -~]*)", re.ASCII)


def send(payload: str, url: str) -> str:
    """Post an export, and say in one line what came of it.

    No message quotes the URL's path, a header or the receiver: any of them can hold a secret.
    """
    endpoint = endpoint_of(url)
    request = json.loads(payload)
    spans = request["resourceSpans"][0]["scopeSpans"][0]["spans"]
    _shift_to_now(spans)
    headers = httpx.Headers(headers_for(endpoint))
    headers["content-type"] = JSON if setting("PROTOCOL") == "http/json" else PROTOBUF
    if setting("COMPRESSION") == "gzip":
        headers["content-encoding"] = "gzip"
    name, sent, rejected, warned = endpoint.netloc.decode(), 0, 0, False
    for batch in _batches(spans):
        try:
            response = _post(endpoint, _body(request, batch, headers), headers)
            partial = _answer(response, name).partial_success
        except RundebugError as error:
            before = f" ({sent} of {len(spans)} spans were sent before that)" if sent else ""
            raise RundebugError(f"{error}{before}") from None
        sent, rejected = sent + len(batch), rejected + partial.rejected_spans
        warned |= bool(partial.error_message)
    if rejected > 0:
        share = f"{rejected} of {sent} spans"
        raise RundebugError(f"{name} rejected {share} and kept the rest: see its log for why")
    warning = ", which took them with a warning: see its log" if warned else ""
    return f"Sent {sent} spans to {name}{warning}."


def _batches(spans: list[Json]) -> list[list[Json]]:
    """A span that is larger than a batch goes alone."""
    batches: list[list[Json]] = []
    room = 0
    for span in spans:
        if (size := len(json.dumps(span))) > room:
            batches.append([])
            room = BATCH_BYTES
        batches[-1].append(span)
        room -= size
    return batches


def _body(request: Json, spans: list[Json], headers: httpx.Headers) -> bytes:
    request["resourceSpans"][0]["scopeSpans"][0]["spans"] = spans
    is_json = headers["content-type"] == JSON
    body = json.dumps(request).encode() if is_json else _protobuf(request, spans)
    return gzip.compress(body) if headers.get("content-encoding") == "gzip" else body


def _shift_to_now(spans: list[Json]) -> None:
    """A run without times is exported as of 1970, which receivers drop as too old."""
    if any(each["key"] == UNTIMED for each in spans[0]["attributes"]):
        shift = time_ns() - int(spans[0]["endTimeUnixNano"])
        for span in spans:
            for key in ("startTimeUnixNano", "endTimeUnixNano"):
                span[key] = str(int(span[key]) + shift)


def _protobuf(request: Json, spans: list[Json]) -> bytes:
    for span in spans:  # OTLP/JSON has ids in hex, where protobuf's own JSON has base64
        for key in ("traceId", "spanId", "parentSpanId"):
            span[key] = base64.b64encode(bytes.fromhex(span[key])).decode()
    encoded: bytes = json_format.ParseDict(
        request, trace_service_pb2.ExportTraceServiceRequest()
    ).SerializeToString()
    return encoded


def _post(endpoint: httpx.URL, body: bytes, headers: httpx.Headers) -> httpx.Response:
    trust = tls_context()
    for attempt in range(1, ATTEMPTS + 1):
        asked = None
        try:
            response = httpx.post(
                endpoint, content=body, headers=headers, timeout=TIMEOUT, verify=trust
            )
        except httpx.HTTPError as error:
            failure = f"could not be reached ({type(error).__name__})"
        else:
            if response.status_code not in RETRYABLE:
                return response
            failure, asked = f"answered HTTP {response.status_code}", _retry_after(response)
        if asked and asked > LONGEST_WAIT:
            failure += f" and asks to wait more than {LONGEST_WAIT} s"
            break
        if attempt < ATTEMPTS:
            sleep(asked or 2 ** (attempt - 1) * random.uniform(0.5, 1))
    raise RundebugError(f"{endpoint.netloc.decode()} {failure}; gave up at attempt {attempt}")


def _retry_after(response: httpx.Response) -> float | None:
    said = response.headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        seconds = int(said) if said.isdigit() else parsedate_to_datetime(said).timestamp() - time()
        return max(0, seconds)
    return None


def _answer(response: httpx.Response, name: str) -> trace_service_pb2.ExportTraceServiceResponse:
    status, media_type = response.status_code, response.headers.get("content-type", "")
    if response.is_redirect:
        raise RundebugError(
            f"{name} redirects, and credentials must not follow: give the final URL"
        )
    if not response.is_success:
        hint = HINTS.get(status, "see its log for why")
        raise RundebugError(f"{name} refused the run with HTTP {status}: {hint}")
    answer = trace_service_pb2.ExportTraceServiceResponse()
    if media_type.startswith("text/html"):
        raise RundebugError(f"{name} answered with a web page, so it is no OTLP receiver")
    # The status says that it was taken, and some receivers add a body of their own.
    with suppress(json_format.ParseError, message.DecodeError):
        if media_type.startswith(PROTOBUF):
            answer.ParseFromString(response.content)
        else:
            json_format.Parse(response.text, answer, ignore_unknown_fields=True)
    return answer


def endpoint_of(url: str) -> httpx.URL:
    try:
        given = httpx.URL(url)
    except httpx.InvalidURL:
        given = httpx.URL()
    if given.scheme not in ("http", "https") or not given.host:
        raise RundebugError("--to needs a URL that starts with http:// or https://")
    if given.userinfo:
        raise RundebugError("put credentials in OTEL_EXPORTER_OTLP_HEADERS, not in the URL")
    path = given.path.rstrip("/")
    if not path and _is_langfuse(given):
        path = LANGFUSE_OTEL
    return given.copy_with(path=path + TRACES) if path in ("", LANGFUSE_OTEL) else given


def _is_langfuse(url: httpx.URL) -> bool:
    """Only the server that the Langfuse variables name may be given the Langfuse keys."""
    home = os.environ.get("LANGFUSE_BASE_URL") or os.environ.get("LANGFUSE_HOST") or LANGFUSE_CLOUD
    return _same_server(url, home)


def _same_server(url: httpx.URL, other: str) -> bool:
    with suppress(httpx.InvalidURL):
        return (url.scheme, url.netloc) == (httpx.URL(other).scheme, httpx.URL(other).netloc)
    return False


def headers_for(endpoint: httpx.URL) -> dict[str, str]:
    headers = {}
    meant_for = setting("ENDPOINT")  # headers that were set for one collector go to no other
    given = setting("HEADERS") if not meant_for or _same_server(endpoint, meant_for) else ""
    for pair in filter(str.strip, given.split(",")):
        if not (found := HEADER.fullmatch(unquote(pair).strip())):
            raise RundebugError("OTEL_EXPORTER_OTLP_HEADERS must be name=value pairs, with commas")
        headers[found[1].lower()] = found[2]
    if LANGFUSE_OTEL in endpoint.path:
        headers["x-langfuse-ingestion-version"] = "4"  # without it, traces show minutes later
        keys = [os.environ.get(f"LANGFUSE_{kind}_KEY", "") for kind in ("PUBLIC", "SECRET")]
        if all(keys) and _is_langfuse(endpoint):
            headers["authorization"] = f"Basic {base64.b64encode(':'.join(keys).encode()).decode()}"
        elif "authorization" not in headers:
            raise RundebugError(
                "Langfuse needs LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY, "
                "and LANGFUSE_BASE_URL must name the server in --to"
            )
    return headers


def setting(name: str) -> str:
    names = (f"OTEL_EXPORTER_OTLP_TRACES_{name}", f"OTEL_EXPORTER_OTLP_{name}")
    return next(filter(None, map(os.environ.get, names)), "")


def tls_context() -> ssl.SSLContext:
    """Whose certificates to accept, and our own, where the receiver asks for one."""
    authority, own = setting("CERTIFICATE"), setting("CLIENT_CERTIFICATE")
    try:
        trust = (
            ssl.create_default_context(cafile=authority)
            if authority
            else httpx.create_ssl_context()
        )
        if own:
            trust.load_cert_chain(own, setting("CLIENT_KEY") or None)
    except OSError:
        raise RundebugError(
            "a certificate or key named in the environment cannot be read"
        ) from None
    return trust
