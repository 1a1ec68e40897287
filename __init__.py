"""rundebug: a local-first evidence debugger for agent runs.

Hermes loads this file at the start of every chat, so each name is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .core import __version__ as __version__

if TYPE_CHECKING:
    from .adapters.search import Search as Search
    from .adapters.search import SessionHead as SessionHead
    from .adapters.shared.values import Record as Record
    from .adapters.source import Source as Source
    from .core.errors import RundebugError as RundebugError
    from .core.model import About as About
    from .core.model import Action as Action
    from .core.model import Diagnosis as Diagnosis
    from .core.model import Event as Event
    from .core.model import Gap as Gap
    from .core.model import Item as Item
    from .core.model import Kind as Kind
    from .core.model import NewRun as NewRun
    from .core.model import Place as Place
    from .core.model import Private as Private
    from .core.model import Purpose as Purpose
    from .core.model import Result as Result
    from .core.model import Status as Status
    from .core.model import Stop as Stop
    from .core.model import Tier as Tier
    from .core.model import Tokens as Tokens
    from .core.model import Usage as Usage
    from .debugger import Debugger as Debugger
    from .hermes_adapter import register as register
    from .workbench import Imported as Imported

_MODULES = {
    ".debugger": ("Debugger",),
    ".workbench": ("Imported",),
    ".core.errors": ("RundebugError",),
    ".hermes_adapter": ("register",),
    ".adapters.shared.values": ("Record",),
    ".adapters.search": ("Search", "SessionHead"),
    ".adapters.source": ("Source",),
    ".core.model": (
        *("About", "Diagnosis", "Event", "Item", "NewRun", "Private", "Result", "Usage"),
        *("Action", "Gap", "Kind", "Place", "Purpose", "Status", "Stop", "Tier", "Tokens"),
    ),
}
__all__ = [name for names in _MODULES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
