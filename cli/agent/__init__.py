"""What an agent or a chat may ask of rundebug, in Hermes and over MCP."""

from .tools import TOOLS, AgentTools, refusal

__all__ = ["TOOLS", "AgentTools", "refusal"]
