"""What the tests share."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
HERMES = DATA / "hermes" / "traces"
HOST_PROGRAMS = ROOT / "out" / "hosts" / "node_modules" / ".bin"  # from `make hosts`
CORPUS = ROOT.parent / "shared" / "corpus"

needs_corpus = pytest.mark.skipif(
    not CORPUS.is_dir(), reason="the corpus of other people's traces is not beside this checkout"
)
