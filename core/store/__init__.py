"""The store: one private SQLite file of redacted runs."""

from .derived import DerivedRows
from .records import EncodedStep, NewRecords, digest_of, encode_step
from .saving import FromCapture, FromFile, FromScan
from .scanned import Scanned
from .store import Store
