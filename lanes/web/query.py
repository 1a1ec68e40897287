"""What an address asks for. It is all the state that a page has."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from typing import Annotated
from urllib.parse import urlencode

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from ...core.diagnose.incidents import TITLES
from ...core.diagnose.risks import KINDS
from ...core.errors import RundebugError
from ...core.history.paging import SORTS
from ...core.history.queries import Filter
from ...core.history.summary import BROKEN

ALL = "all"  # in place of a project's key
Number = Annotated[int, Meta(ge=0, le=10**9)]
Text = Annotated[str, Meta(max_length=4096, pattern=r"^[^\x00]*$")]

_INCIDENTS = {"incidents": list(TITLES)} | {kind: [kind] for kind in TITLES}
_RISKS = {"risks": list(KINDS)} | {kind: [kind] for kind in KINDS}


class Query(Struct, frozen=True):
    project: Text = ""
    # A list of sessions or of files.
    q: Text = ""
    show: str = ""  # "incidents", "risks", a kind of either, or "failed"
    harness: Text = ""
    since: date | None = None  # the days within which a session ended
    until: date | None = None
    touching: Text = ""
    sort: str = ""
    reverse: bool = False
    page: Number = 0
    # A session, and what to dismiss in it.
    id: Text = ""
    turn: Number = 0
    risk: Text = ""
    step: Number = 0
    undo: bool = False
    # The code.
    base: Text = ""
    path: Text = ""
    line: Number = 0

    @classmethod
    def of(cls, given: Mapping[str, str]) -> "Query":
        try:
            query = msgspec.convert({k: v for k, v in given.items() if v}, cls, strict=False)
        except msgspec.ValidationError as error:
            raise RundebugError(f"This address cannot be read. {error}.") from None
        if query.sort not in ("", *SORTS) or query.show not in ("", "failed", *_INCIDENTS, *_RISKS):
            raise RundebugError("There is no such order or filter.")
        return query

    def changed(self, **changes: object) -> "Query":
        return replace(self, **changes)

    def link(self, to: str, /, **changes: object) -> str:
        """A relative address with this state, but for `changes`."""
        given = urlencode({k: v for k, v in (asdict(self) | changes).items() if v}, safe="/")
        return f"{to}?{given}" if given else to

    @property
    def wanted(self) -> Filter:
        return Filter(
            project_keys=None if self.project == ALL else [self.project],
            since=_midnight(self.since) if self.since else None,
            ended_before=_midnight(self.until, days_on=1) if self.until else None,
            format=self.harness or None,
            touching=f"/{self.touching}" if self.touching else None,
            verdicts=BROKEN if self.show == "failed" else None,
            incidents=_INCIDENTS.get(self.show),
            risks=_RISKS.get(self.show),
        )


def _midnight(day: date, days_on: int = 0) -> float:
    """A date that is still being typed may be one that the system has no local time for."""
    known = min(max(day, date(1971, 1, 1)), date(2999, 1, 1))
    return datetime.combine(known + timedelta(days_on), time()).timestamp()
