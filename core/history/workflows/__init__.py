"""Sequences of commands that recur across the sessions of a project.

calls -> `lines` -> `stretches` -> `mining` -> `selection` -> `templates` -> `Workflow`
"""

from .selection import workflows_of
from .stretches import Stretch, stretches_of
from .workflow import Workflow, redacted

__all__ = ["Stretch", "Workflow", "redacted", "stretches_of", "workflows_of"]
