"""What the views across runs know of each run, and of the whole store."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Literal

import msgspec
from msgspec import Struct, field
from msgspec.structs import asdict, replace

from .. import __version__
from ..model import FailureClass, JsonObject, Keep, Totals, Verdict, plain
from ..settings import Settings
from ..store import Store
from ..usage.prices import Amount, added

ANY_CHECK = "any"  # the signature of a late failure that does not say which kind of check it was
# The first word of the signature of an obstacle or a large result, which says what its subject is.
FILE, PROGRAM, COMMAND = "file", "program", "command"
_UNLISTED = ("identity", "project_key", "spent", "losses", "occurrences")


class OccurrenceKind(StrEnum):
    OBSTACLE = "obstacle"  # a call failed, and the agent got past it
    INCIDENT = "incident"
    LATE_FAILURE = "late_failure"  # a check failed in CI, a hook or the person's hands
    CORRECTION = "correction"  # the person stopped something that they had not asked for
    INSTRUCTION = "instruction"  # the person said how to work
    APPROVAL = "approval"  # a command waited for the person, and then ran
    REFUSAL = "refusal"  # the person or a rule refused a command
    LARGE_RESULT = "large_result"


class Remedy(Struct, frozen=True, gc=False, order=True):
    """What was done differently when it worked. Its text is from a call, never from output."""

    how: Literal["instead", "with", "in", "first"]
    text: str
    replaces: str = ""  # the part of the failed command that `text` stands in for


class Occurrence(Struct, frozen=True, gc=False, omit_defaults=True):
    kind: OccurrenceKind
    signature: str  # equal for the same thing in another run
    step: int
    subject: str = ""  # a command, a path or the person's words
    cause: FailureClass | None = None
    message: str | None = None  # a failure's own words, which no lesson repeats
    remedies: tuple[Remedy, ...] = ()
    tokens: int = 0  # of a large result
    calls: int = 0  # this and the next two are what was lost
    seconds: float | None = None
    cost: Amount = Amount()

    def is_about(self, sort: str) -> bool:
        return self.signature.startswith(f"{sort} ")

    def with_texts(self, change: Callable[[str], str]) -> "Occurrence":
        return replace(
            self,
            signature=change(self.signature),
            subject=change(self.subject),
            message=self.message and change(self.message),
            remedies=tuple(
                Remedy(each.how, change(each.text), change(each.replaces)) for each in self.remedies
            ),
        )


class TopHypothesis(Struct, frozen=True):
    """The best hypothesis of a run, with the first failure that it cites."""

    kind: str
    title: str
    step: int
    cause: FailureClass | None = None
    message: str | None = None
    in_check: bool = False  # the failure is that of a test, a compiler or a linter


class Spent(Struct, frozen=True, gc=False):
    """What one model used on one day."""

    day: str | None  # UTC
    model: str | None
    input_tokens: int | None
    output_tokens: int | None
    amount: Amount


class Source(StrEnum):
    """What money is lost on."""

    INCIDENTS = "incidents"
    CACHE_MISSES = "cache_misses"
    LARGE_RESULTS = "large_results"


class Loss(Struct, frozen=True, gc=False):
    """What a run lost to one cause."""

    cause: str  # an incident's kind, why the cache missed, or the tool that gave the results
    count: int
    amount: Amount
    step: int  # of the costliest


class Summary(Struct, frozen=True):
    run_id: str
    format: str
    keep: Keep
    stored_at: float
    verdict: Verdict
    summary: str
    totals: Totals
    trouble: TopHypothesis | None
    forked_from: str | None
    started_at: float | None = None
    ended_at: float | None = None
    project: str | None = None
    title: str | None = None  # the person's words, which the agent tools must not show
    turns: int = 0
    incidents: dict[str, int] = field(default_factory=dict)  # by kind
    incidents_by: dict[str, int] = field(default_factory=dict)  # "rules", "model" or "both"
    superseded_by: str | None = None  # the newest run of the same session
    altered: bool = False  # it was found not to match its digest
    identity: str | None = None  # this and the next are private digests
    project_key: str | None = None
    spent: tuple[Spent, ...] = ()
    losses: dict[Source, tuple[Loss, ...] | None] = field(default_factory=dict)  # None: unknown
    occurrences: tuple[Occurrence, ...] = ()  # only where they were asked for

    @property
    def incident_count(self) -> int:
        return sum(self.incidents.values())

    def lost_on(self, source: Source) -> Amount:
        found = self.losses.get(source)
        return Amount() if found is None else added(loss.amount for loss in found)

    def as_json(self) -> JsonObject:
        """A row of `list --json`."""
        row = plain(replace(self, spent=(), losses={}, occurrences=()))
        listed = {key: value for key, value in row.items() if key not in _UNLISTED}
        return listed | {"incident_cost": msgspec.to_builtins(self.lost_on(Source.INCIDENTS))}


def sessions(summaries: Iterable[Summary]) -> list[Summary]:
    """Each session once, by its newest run."""
    return [summary for summary in summaries if summary.superseded_by is None]


def redacted(summary: Summary, shown: Callable[[str], str]) -> Summary:
    """Redact a summary again: the owner may have added rules since the run was stored."""

    def again(text: str | None) -> str | None:
        return text and shown(text)

    trouble, results = summary.trouble, summary.losses.get(Source.LARGE_RESULTS)
    tools = results and tuple(replace(loss, cause=shown(loss.cause)) for loss in results)
    return replace(
        summary,
        summary=shown(summary.summary),
        trouble=trouble and replace(trouble, message=again(trouble.message)),
        project=again(summary.project),
        title=again(summary.title),
        spent=tuple(replace(spent, model=again(spent.model)) for spent in summary.spent),
        losses=summary.losses | {Source.LARGE_RESULTS: tools},
        occurrences=tuple(each.with_texts(shown) for each in summary.occurrences),
    )


class StoreStatus(Struct, frozen=True):
    version: str
    home: str
    runs: int
    size: int  # bytes on disk
    keep: Keep
    lanes: dict[str, bool]
    altered: tuple[str, ...] | None = None  # the runs that fail their digests; None if not checked


def status(store: Store, settings: Settings, verify: bool = False) -> StoreStatus:
    with store.snapshot() as snapshot:
        return StoreStatus(
            version=__version__,
            home=str(store.path.parent),
            runs=len(snapshot.ids()),
            size=store.size(),
            keep=settings.keep,
            lanes=asdict(settings.lanes),
            altered=tuple(snapshot.verify()) if verify else None,
        )
