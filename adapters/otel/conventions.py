"""What a span's attributes mean: GenAI, OpenInference, and the dialects of some frameworks."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from ...core.model import Json, Usage, sum_known
from ..shared.usage import cached_tokens, tier_of
from ..shared.values import added, as_dict, as_float, as_int, as_list, as_text, decoded
from .containers import Attributes, RawSpan
from .messages import latest, messages, tool_arguments, tool_result
from .tree import Role, Span

KIND = ("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "ai.operationId")
ROLES = {
    **dict.fromkeys(("chat", "generate_content", "text_completion", "call_llm", "llm"), Role.MODEL),
    **dict.fromkeys(("execute_tool", "tool", "ai.toolcall"), Role.TOOL),
    **dict.fromkeys(("invoke_agent", "agent"), Role.AGENT),
    **dict.fromkeys(("embeddings", "embedding", "create_agent"), Role.STEP),
}
CLAUDE_CODE = {
    "claude_code.interaction": Role.AGENT,
    "claude_code.llm_request": Role.MODEL,
    "claude_code.tool": Role.TOOL,
    "claude_code.tool.execution": Role.STEP,
}
MERGED_CALLS = "(merged tools)"  # Google ADK repeats parallel calls in one more span
CLAUDE_CODE_ARGUMENTS = {"full_command": "command", "file_path": "file_path"}

# The names of each thing, newest convention first.
SESSION = ("gen_ai.conversation.id", "session.id")
MODEL = ("gen_ai.response.model", "llm.model_name", "gen_ai.request.model")
AGENT = ("gen_ai.agent.name", "agent.name")
TOOL = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "tool_name", "traceloop.entity.name")
CALL_ID = ("gen_ai.tool.call.id", "ai.toolCall.id")
GIVEN = ("input.value", "traceloop.entity.input")
RETURNED = ("gen_ai.output", "output.value", "traceloop.entity.output")
ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args"),
    *("ai.toolCall.args", "tool_arguments", *GIVEN),
)
RESULT = (
    *("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "ai.toolCall.result"),
    *("tool_response", *RETURNED),
)
INPUT = (
    *("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "ai.prompt.messages"),
    *("gcp.vertex.agent.llm_request", "user_prompt", *GIVEN),
)
OUTPUT = (
    *("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion", "ai.response.text"),
    *("gcp.vertex.agent.llm_response", "final_result", *RETURNED),
)
FINISH_REASON = ("gen_ai.response.finish_reasons", "llm.finish_reason")
INPUT_TOKENS = (
    *("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    *("ai.usage.inputTokens", "ai.usage.promptTokens"),
)
OUTPUT_TOKENS = (
    *("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
    *("ai.usage.outputTokens", "ai.usage.completionTokens"),
)
USAGE_PREFIX = re.compile(r"(?:gen_ai|llm|ai)\.(?:usage|token_count)\.")
TIER = ("openai.response.service_tier", "gen_ai.openai.response.service_tier", "speed")
COST = ("gen_ai.usage.cost", "llm.cost.total", "operation.cost")
COST_PARTS = ("gen_ai.usage.input_cost", "gen_ai.usage.output_cost")

FLAT_LIST = re.compile(r"(llm\.(?:in|out)put_messages|gen_ai\.(?:prompt|completion))\.(\d.*)")
INDEX = re.compile(r"\d{1,9}")
MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
NESTING = 10


def interpret(raw: RawSpan) -> Span:
    named = {**_from_events(raw), **raw.attributes, **_unflattened(raw.attributes)}
    role = _role(raw)
    span = Span(raw.place, raw.trace, raw.id, raw.parent, role, raw.name, raw.start, raw.end)
    span.error = _error(raw)
    if role is Role.UNRELATED:
        return span
    span.session = as_text(_first(named, SESSION)) or None
    span.usage = _usage(raw)
    if role is Role.TOOL:
        span.name = as_text(_first(named, TOOL)) or raw.name.removeprefix("execute_tool ")
        span.call_id = as_text(_first(named, CALL_ID)) or None
        bare = {ours: named[key] for key, ours in CLAUDE_CODE_ARGUMENTS.items() if key in named}
        parameters = as_dict(decoded(named.get("tool.parameters")))
        span.arguments = tool_arguments(bare or _first(named, ARGUMENTS), parameters)
        span.result = tool_result(_first(named, RESULT), span.error, raw.place, raw.end)
        return span
    if role is Role.AGENT:
        span.name = as_text(_first(named, AGENT)) or raw.name
    span.inputs = latest(messages(_first(named, INPUT), "user"))
    span.outputs = messages(_first(named, OUTPUT), "assistant")
    reasons = decoded(_first(named, FINISH_REASON))
    span.finish_reason = as_text((as_list(reasons) or [reasons])[0])
    return span


def _role(raw: RawSpan) -> Role:
    if raw.name in CLAUDE_CODE:
        return CLAUDE_CODE[raw.name]
    if raw.attributes.get("gen_ai.tool.name") == MERGED_CALLS:
        return Role.STEP
    kinds = [as_text(raw.attributes[key]).lower() for key in KIND if raw.attributes.get(key)]
    if known := [ROLES[kind] for kind in kinds if kind in ROLES]:
        return Role.TOOL if Role.TOOL in known else known[0]
    if _first(raw.attributes, MODEL) or _first(raw.attributes, INPUT_TOKENS):
        return Role.MODEL
    return Role.STEP if kinds else Role.UNRELATED


def _error(raw: RawSpan) -> str | None:
    if not (raw.failed or raw.attributes.get("success") is False):
        return None
    for name, fields in reversed(raw.events):
        if name == "exception":
            kind = as_text(fields.get("exception.type")).rpartition(".")[2]
            return ": ".join(filter(None, [kind, as_text(fields.get("exception.message"))]))
    return raw.status_message or as_text(_first(raw.attributes, ("error", "error.type")))


def _usage(raw: RawSpan) -> Usage | None:
    bare = raw.name in CLAUDE_CODE
    names = (("input_tokens",), ("output_tokens",)) if bare else (INPUT_TOKENS, OUTPUT_TOKENS)
    given, output = (as_int(decoded(_first(raw.attributes, each))) for each in names)
    if given is None and output is None:
        return None
    cached = cached_tokens(
        {
            USAGE_PREFIX.sub("", name): count
            for name, count in raw.attributes.items()
            if bare or USAGE_PREFIX.match(name)
        }
    )
    in_cache = (cached.cache_read or 0) + (cached.cache_write or 0)
    # The conventions count the cache in the input, but some instrumentations do not.
    if given is not None and (bare or in_cache > given):
        given = added(given, in_cache)
    parts = (as_float(raw.attributes.get(name)) for name in COST_PARTS)
    cost = as_float(_first(raw.attributes, COST)) or sum_known(parts) or None
    model = as_text(_first(raw.attributes, MODEL)) or None
    tokens, tier = (
        replace(cached, input=given, output=output),
        tier_of(_first(raw.attributes, TIER)),
    )
    return Usage(tokens, model, cost, estimated=cost is not None, tier=tier)


def _from_events(raw: RawSpan) -> Attributes:
    """Content that older conventions put in events."""
    found: Attributes = {"gen_ai.prompt": [], "gen_ai.completion": []}
    for name, fields in _logged(raw):
        body = decoded(fields.get("gen_ai.event.content"))
        message = body if isinstance(body, dict) else fields
        if role := MESSAGE_EVENT.fullmatch(name):
            found["gen_ai.prompt"].append({"role": role[1], **message})
        elif name == "gen_ai.choice":
            said = decoded(message.get("message"))
            found["gen_ai.completion"].append(said if isinstance(said, dict) else {"content": said})
    carried = {key: value for _, fields in raw.events for key, value in fields.items()}
    return {**found, **{key: carried[key] for key in (*INPUT, *OUTPUT) if key in carried}}


def _logged(raw: RawSpan) -> Iterator[tuple[str, Attributes]]:
    yield from raw.events
    for fields in as_list(decoded(raw.attributes.get("events"))):  # Pydantic AI before 1.0
        if isinstance(fields, dict):
            yield as_text(fields.get("event.name")), fields


def _unflattened(attributes: Attributes) -> Attributes:
    """The lists of messages that are spread over keys such as `gen_ai.prompt.0.role`."""
    nested: Attributes = {}
    for key, value in attributes.items():
        if flat := FLAT_LIST.fullmatch(key):
            path = [flat[1], *flat[2].split(".", NESTING)]
            owner = nested
            for name in path[:-1]:
                if not isinstance(owner.get(name), dict):
                    owner[name] = {}
                owner = owner[name]
            owner[path[-1]] = value
    return {key: _listed(value) for key, value in nested.items()}


def _listed(value: Json) -> Json:
    if not isinstance(value, dict):
        return value
    if all(map(INDEX.fullmatch, value)):
        return [_listed(value[index]) for index in sorted(value, key=int)]
    return {key: _listed(inner) for key, inner in value.items()}


def _first(attributes: Attributes, names: tuple[str, ...]) -> Json:
    return next(
        (attributes[name] for name in names if attributes.get(name) not in (None, [])), None
    )
