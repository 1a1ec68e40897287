"""A session that asks about itself ends in that question, which is no part of the work."""

from ...adapters.hermes.messages import user_kind
from ...adapters.shared.content import text_of
from ...adapters.shared.values import as_arguments, as_list, as_text, dig
from ...core.model import Kind
from .rows import Row

LOOKING_FOR_US = ("skill_view", "skills_list", "tool_search", "tool_describe")


def leave_out_the_question(messages: list[Row]) -> None:
    """Drop the closing turns that only consult us, so that the verdict is on the work before."""
    tools: list[str] = []
    for index in reversed(range(len(messages))):
        tools += _tools_called(messages[index])
        if any(not (_is_ours(tool) or tool in LOOKING_FOR_US) for tool in tools):
            break
        if _is_prompt(messages[index]):
            if not any(map(_is_ours, tools)):
                return
            del messages[index:]
            tools = []
    # The agent may also ask in the middle of its work.
    if messages and any(map(_is_ours, _tools_called(messages[-1]))):
        messages.pop()


def _tools_called(message: Row) -> list[str]:
    functions = [dig(call, "function") for call in as_list(message["tool_calls"])]
    return [as_text(dig(_unbridged(function), "name")) for function in functions]


def _unbridged(function: Row) -> Row:
    """With many tools, Hermes has the model reach them through one named `tool_call`."""
    bridged = dig(function, "name") == "tool_call"
    return as_arguments(function.get("arguments")) if bridged else function


def _is_ours(tool: str) -> bool:
    return tool.startswith("rundebug_")


def _is_prompt(message: Row) -> bool:
    return message.get("role") == "user" and user_kind(text_of(message["content"])) is Kind.PROMPT
