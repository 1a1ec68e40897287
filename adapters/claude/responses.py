"""Which of Claude Code's records belong to one model response.

A response is written as a record for each block, and is copied when a session is resumed. Its id
alone does not tell, since a relay can give many responses the same one.
"""

from typing import NamedTuple

from ...core.model import Json
from ..shared.blocks import tokens_of
from ..shared.values import as_dict, as_str


class _Response(NamedTuple):
    key: str
    id: str
    agent: str | None
    request: str | None


class Responses:
    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], _Response] = {}
        self._streaming: dict[str | None, tuple[_Response, bool]] = {}  # and whether it has counts

    def key(self, value: dict[str, Json], agent: str | None) -> str | None:
        """The same for every record of a response. Call it with each record, in order."""
        streaming, counted = self._streaming.get(agent, (None, False))
        if value.get("type") == "user" and counted:
            del self._streaming[agent]
        message = as_dict(value.get("message"))
        request = as_str(value.get("requestRef") or value.get("requestId"))
        id = as_str(message.get("id")) or request
        if value.get("type") != "assistant" or not id:
            return None
        tokens = tokens_of(message.get("usage"))
        sent = (id, tokens.input, tokens.cache_read)
        new = _Response(f"{id} {len(self._known)}", id, agent, request)
        earlier = (self._known.get((*sent, request)), streaming, self._known.get(sent))
        response = next((each for each in earlier if each and _may_be_one(each, new)), new)
        self._known[sent] = self._known[*sent, request] = response
        # Until a response has stopped, its counts can still change.
        self._streaming.pop(agent, None)
        if not message.get("stop_reason"):
            self._streaming[agent] = response, bool(tokens.input)
        return response.key


def _may_be_one(first: _Response, second: _Response) -> bool:
    """A subagent's copy of its parent's response can have another request's id."""
    requests = {first.request, second.request} - {None}
    return first.id == second.id and (len(requests) < 2 or first.agent != second.agent)
