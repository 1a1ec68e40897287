"""From an adapter's raw items to redacted steps: join, observe, redact, retain."""

from .pipeline import Ingest, RedactedRun, learn, redacted_runs, split_runs

__all__ = ["Ingest", "RedactedRun", "learn", "redacted_runs", "split_runs"]
