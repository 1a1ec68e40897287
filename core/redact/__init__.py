"""Makes trace text safe to print and safe to keep.

Importing this package loads no scanner: the first `Redactor` does.
"""

from .cleaning import clean
from .redactor import Redactor

__all__ = ["Redactor", "clean"]
