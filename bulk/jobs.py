"""What a worker does with one input. Only digests and redacted text come back."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ..adapters import limits
from ..adapters.files import Progress, Trace, fault_in
from ..adapters.source import plain_name
from ..core.errors import EmptyInputError, InputError, RundebugError, raise_if_interrupted
from ..core.history.queries import derived_rows
from ..core.model import Header, Keep, Run, SessionInfo
from ..core.store import DerivedRows, EncodedStep, NewRecords, digest_of, encode_step
from ..policy import Policy, streamed

if TYPE_CHECKING:
    from ..core.ingest import RedactedRun

T = TypeVar("T")

# Of an input. The runs of a larger one are not held whole, but redacted as they are stored.
HELD_BYTES = 128 * limits.MB
HELD_BYTES_IN_FULL = 16 * limits.MB


class Job(NamedTuple):
    name: str  # as the user knows the input
    size: int  # in bytes, roughly
    open: Callable[[Progress | None], Trace]  # a worker must be able to unpickle it


class Refusal(Struct, frozen=True):
    """Why an input gave no run."""

    reason: str
    lasting: bool = False  # it would fail again as long as it is unchanged
    empty: bool = False


class HeldRun(Struct, frozen=True):
    steps: list[EncodedStep]
    header: Header
    session: SessionInfo
    derived: DerivedRows

    def records(self) -> NewRecords:
        return NewRecords(self.steps, lambda: (self.header, self.session), self.derived)


class Result(Struct, frozen=True):
    format: str
    fingerprint: str
    runs: list[HeldRun] | None = None  # None if they are too large to hold


def size_of(*paths: Path) -> int:
    """Roughly what there is to read. Traces compress to about a tenth."""
    total = 0
    for path in paths:
        with suppress(OSError):
            total += path.stat().st_size * (1 if plain_name(path) == path else 10)
    return total


def fingerprint(policy: Policy, job: Job, progress: Progress | None = None) -> Result | Refusal:
    def work() -> Result:
        trace = job.open(progress)
        return Result(trace.format, policy.fingerprint(trace.digest(), trace.format))

    return _or_fault(work)


def redact(policy: Policy, job: Job, progress: Progress | None = None) -> Result | Refusal:
    def work() -> Result:
        trace, runs = job.open(progress), None
        if trace.size <= (HELD_BYTES_IN_FULL if policy.keep is Keep.FULL else HELD_BYTES):
            runs = [_held(run, policy) for run in policy.redacted(trace.items, trace.format)]
        return Result(trace.format, policy.fingerprint(trace.digest(), trace.format), runs)

    return _or_fault(work)


def stored(
    policy: Policy,
    job: Job,
    result: Result | Refusal,
    store: Callable[[Iterable[NewRecords]], T],
    progress: Progress | None = None,
) -> T | Refusal:
    """Give a job's runs to `store`, reading them here if they were too large for a worker."""
    if isinstance(result, Refusal):
        return result
    if result.runs is not None:
        return store([run.records() for run in result.runs])
    return _or_fault(
        lambda: store(map(streamed, policy.redacted(job.open(progress).items, result.format)))
    )


def _held(run: "RedactedRun", policy: Policy) -> HeldRun:
    """Diagnosed as well, so that `list` and `triage` answer at once."""
    encoded, steps = [], []
    for step in run.steps:
        encoded.append(encode_step(step))
        steps.append(replace(step, body=None))
    header, session = run.header(), run.session()
    whole = Run("", digest_of(encoded, header), header, tuple(steps), session=session)
    derived = derived_rows(replace(whole, prices=dict(policy.prices or {})))
    return HeldRun(encoded, header, session, derived)


def _or_fault(work: Callable[[], T]) -> T | Refusal:
    """Only our own errors leave a worker, since the message of another could quote the trace."""
    try:
        return work()
    except (InputError, OSError, MemoryError) as error:
        return Refusal(
            fault_in(error), isinstance(error, InputError), isinstance(error, EmptyInputError)
        )
    except RundebugError:
        raise  # not this input's fault: a full disk, or a hide pattern that is not valid
    except Exception as error:
        raise_if_interrupted(error)
        return Refusal(f"rundebug failed with {type(error).__name__}. That is a bug in rundebug")
