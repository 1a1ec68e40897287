"""The store: one private SQLite file of redacted runs."""

from .records import EncodedStep, NewRecords, digest_of, encode_step
from .scanned import Scanned
from .store import Store, StoredRun

__all__ = ["EncodedStep", "NewRecords", "Scanned", "Store", "StoredRun", "digest_of", "encode_step"]
