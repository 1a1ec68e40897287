"""The store: one private SQLite file of redacted runs."""

from .store import Store, StoredRun

__all__ = ["Store", "StoredRun"]
