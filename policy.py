"""`Policy`: what an import keeps and hides. It needs no store, so a worker can apply it."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from .core.model import FACTS_VERSION, Item, Keep, Price
from .core.settings import Redaction
from .core.store import NewRecords, encode_step

if TYPE_CHECKING:
    from .core.ingest import RedactedRun
    from .core.redact import Redactor
    from .core.redact.spans import Finder


class Policy(NamedTuple):
    keep: Keep
    rules: Redaction
    prices: Mapping[str, Price] | None = None  # for the summaries that workers make

    def fingerprint(self, digest: str, format: str) -> str:
        """Equal for two imports that would give the same runs."""
        options = (digest, format, self.keep, self.rules, FACTS_VERSION)
        return hashlib.sha256(msgspec.json.encode(options)).hexdigest()

    def redacted(self, items: Callable[[], Iterable[Item]], format: str) -> "Iterator[RedactedRun]":
        from .adapters.tools import describe
        from .core.ingest import redacted_runs

        return redacted_runs(items, format, self.keep, describe, lambda: new_redactor(self.rules))


def new_redactor(rules: Redaction, finders: "Sequence[Finder]" = ()) -> "Redactor":
    from .core.redact import Redactor

    return Redactor(**asdict(rules), finders=finders)


def streamed(run: "RedactedRun", forked_from: str | None = None) -> NewRecords:
    """A run whose steps are redacted as the store writes them."""
    return NewRecords(
        map(encode_step, run.steps),
        lambda: (replace(run.header(), forked_from=forked_from), run.session()),
        line_hashes=run.line_hashes,
    )
