"""`mcp`: serves the agent tools over stdio."""

import asyncio
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from ..core import __version__
from ..core.errors import missing_extra
from ..core.model import Json
from ..workbench import Workbench
from .agent import TOOLS, AgentTools
from .output import program


@click.command()
@click.pass_obj
def command(workbench: Workbench) -> None:
    """Serve the five agent tools to an MCP host, over stdio."""
    if find_spec("mcp") is None:
        raise missing_extra("mcp", "mcp>=1.26")
    asyncio.run(_serve(AgentTools(workbench, Path.cwd(), program())))


async def _serve(tools: AgentTools) -> None:
    from mcp.server.stdio import stdio_server

    server = _server(tools)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


def _server(tools: AgentTools) -> Any:
    """Hermes pins mcp 1, and a fresh install gets mcp 2. They agree on the wire's field names."""
    from mcp.server.lowlevel import Server
    from mcp.types import CallToolResult, ListToolsResult

    async def list_tools() -> ListToolsResult:
        return ListToolsResult.model_validate({"tools": list(map(_described, TOOLS.values()))})

    async def call_tool(name: str, arguments: Json) -> CallToolResult:
        answer = await asyncio.to_thread(tools.call, name, arguments or {})
        content = [{"type": "text", "text": answer.as_json()}]
        return CallToolResult.model_validate({"content": content, "isError": answer.refused})

    either: Any = Server
    if not hasattr(either, "call_tool"):
        return either(
            "rundebug",
            version=__version__,
            on_list_tools=lambda _context, _params: list_tools(),
            on_call_tool=lambda _context, params: call_tool(params.name, params.arguments),
        )
    server = either("rundebug", version=__version__)
    server.list_tools()(list_tools)
    server.call_tool(validate_input=False)(call_tool)
    return server


def _described(tool: Json) -> Json:
    return {
        "name": tool["name"],
        "description": tool["description"],
        "inputSchema": tool["parameters"],
        "annotations": {"destructiveHint": False, "idempotentHint": True, "openWorldHint": False},
    }
