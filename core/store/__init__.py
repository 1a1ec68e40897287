"""The store: one private SQLite file of redacted runs."""

from .derived import DerivedRows
from .records import EncodedStep, NewRecords, digest_of, encode_step
from .scanned import Scanned
from .store import Store, StoredRun

__all__ = [
    "DerivedRows",
    "EncodedStep",
    "NewRecords",
    "Scanned",
    "Store",
    "StoredRun",
    "digest_of",
    "encode_step",
]
