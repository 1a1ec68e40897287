"""Live read: a Hermes session straight from its profile, with the errors that exports lose."""

from .finding import has_sessions, hermes_sessions
from .session import active_profile, import_session

__all__ = ["active_profile", "has_sessions", "hermes_sessions", "import_session"]
