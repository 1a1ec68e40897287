"""Posting an export as OTLP/HTTP has it: the encoding, the retries and the receiver's answer."""

import base64
import gzip
import json
import random
from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import sleep, time, time_ns

import httpx
from google.protobuf import json_format, message
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp

from ...core.errors import RundebugError
from ...core.model import Json
from ...core.render.exports.otlp import UNTIMED
from .receiver import endpoint_of, headers_for, setting, tls_context

JSON, PROTOBUF = "application/json", "application/x-protobuf"
RETRYABLE = (429, 502, 503, 504)  # OTLP forbids a retry after any other status
ATTEMPTS = 5
LONGEST_WAIT, TIMEOUT = 60, 30  # seconds
HINTS = {
    401: "check the credentials in the environment, and the server that it names for them",
    403: "check the credentials in the environment",
    404: "check the URL's path",
    413: "import the run at a lower --keep",
    415: "set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json, whichever it takes",
}


def send(payload: str, url: str) -> str:
    """Post an export, and say in one line what came of it.

    No message quotes the URL's path, a header or the receiver: any of them can hold a secret.
    """
    endpoint = endpoint_of(url)
    request = json.loads(payload)
    spans = request["resourceSpans"][0]["scopeSpans"][0]["spans"]
    _bring_to_now(spans)
    media_type = JSON if setting("PROTOCOL") == "http/json" else PROTOBUF
    body = _protobuf(request, spans) if media_type == PROTOBUF else json.dumps(request).encode()
    headers = httpx.Headers(headers_for(endpoint))
    headers["content-type"] = media_type
    if setting("COMPRESSION") == "gzip":
        body, headers["content-encoding"] = gzip.compress(body), "gzip"
    name = endpoint.netloc.decode()
    partial = _answer(_post(endpoint, body, headers), name).partial_success
    if partial.rejected_spans > 0:
        rejected = f"{partial.rejected_spans} of {len(spans)} spans"
        raise RundebugError(f"{name} rejected {rejected} and kept the rest: see its log for why")
    warned = ", which took them with a warning: see its log" if partial.error_message else ""
    return f"Sent {len(spans)} spans to {name}{warned}."


def _bring_to_now(spans: list[Json]) -> None:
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
        request, otlp.ExportTraceServiceRequest()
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
            trouble = f"could not be reached ({type(error).__name__})"
        else:
            if response.status_code not in RETRYABLE:
                return response
            trouble, asked = f"answered HTTP {response.status_code}", _retry_after(response)
        if asked and asked > LONGEST_WAIT:
            trouble += f" and asks to wait more than {LONGEST_WAIT} s"
            break
        if attempt < ATTEMPTS:
            sleep(asked or 2 ** (attempt - 1) * random.uniform(0.5, 1))
    raise RundebugError(f"{endpoint.netloc.decode()} {trouble}; gave up at attempt {attempt}")


def _retry_after(response: httpx.Response) -> float | None:
    said = response.headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        seconds = int(said) if said.isdigit() else parsedate_to_datetime(said).timestamp() - time()
        return max(0, seconds)
    return None


def _answer(response: httpx.Response, name: str) -> otlp.ExportTraceServiceResponse:
    status, media_type = response.status_code, response.headers.get("content-type", "")
    if response.is_redirect:
        raise RundebugError(
            f"{name} redirects, and credentials must not follow: give the final URL"
        )
    if not response.is_success:
        hint = HINTS.get(status, "see its log for why")
        raise RundebugError(f"{name} refused the run with HTTP {status}: {hint}")
    answer = otlp.ExportTraceServiceResponse()
    if media_type.startswith("text/html"):
        raise RundebugError(f"{name} answered with a web page, so it is no OTLP receiver")
    # The status says that it was taken, and some receivers add a body of their own.
    with suppress(json_format.ParseError, message.DecodeError):
        if media_type.startswith(PROTOBUF):
            answer.ParseFromString(response.content)
        else:
            json_format.Parse(response.text, answer, ignore_unknown_fields=True)
    return answer
