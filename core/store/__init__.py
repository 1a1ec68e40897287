"""The store: one private SQLite file of redacted runs."""

from .records import EncodedStep, Memo, NewRecords, digest_of, encode_step
from .scanned import Scanned
from .store import Store, StoredRun

__all__ = [
    "EncodedStep",
    "Memo",
    "NewRecords",
    "Scanned",
    "Store",
    "StoredRun",
    "digest_of",
    "encode_step",
]
