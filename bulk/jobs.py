"""What a worker does with one input, and how jobs are spread over workers.

Only digests and redacted text come back, in the order of the jobs.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ..adapters import limits
from ..adapters.files import Progress, Trace, fault_in
from ..core.errors import EmptyInputError, InputError, RundebugError, raise_if_interrupted
from ..core.history.queries import derived_rows
from ..core.model import Header, Keep, LineHashes, Run, SessionInfo
from ..core.store import DerivedRows, EncodedStep, NewRecords, digest_of, encode_step
from ..policy import Policy, streamed

if TYPE_CHECKING:
    from ..core.ingest import RedactedRun

T = TypeVar("T")

# Of an input. The runs of a larger one are not held whole, but redacted as they are stored.
HELD_BYTES = 128 * limits.MB
HELD_BYTES_IN_FULL = 16 * limits.MB
LARGE_BYTES, BYTES_BETWEEN_RESETS = 16 * limits.MB, 150 * limits.MB

_bytes_read = 0  # by this process, since it last forgot the patterns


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
    line_hashes: list[LineHashes]

    def records(self) -> NewRecords:
        return NewRecords(
            self.steps, lambda: (self.header, self.session), self.derived, (), self.line_hashes.copy
        )


class JobResult(Struct, frozen=True):
    format: str
    digest: str
    fingerprint: str
    runs: list[HeldRun] | None = None  # None if they are too large to hold


def fingerprint(policy: Policy, job: Job, progress: Progress | None = None) -> JobResult | Refusal:
    def work() -> JobResult:
        trace = job.open(progress)
        return _result(trace, policy)

    return _or_fault(work)


def redact(policy: Policy, job: Job, progress: Progress | None = None) -> JobResult | Refusal:
    def work() -> JobResult:
        _make_room(job.size)
        trace, runs = job.open(progress), None
        if trace.size <= (HELD_BYTES_IN_FULL if policy.keep is Keep.FULL else HELD_BYTES):
            runs = [_held(run, policy) for run in policy.redacted(trace.items, trace.format)]
        return _result(trace, policy, runs)

    return _or_fault(work)


def _make_room(size: int) -> None:
    """Compiling the patterns again takes a second or two, and keeps a process under 300 MiB."""
    from ..core.observe.scanner import forget_patterns

    global _bytes_read
    _bytes_read += size
    if _bytes_read > BYTES_BETWEEN_RESETS or size > LARGE_BYTES:
        forget_patterns()
        _bytes_read = size


def _result(trace: Trace, policy: Policy, runs: list[HeldRun] | None = None) -> JobResult:
    digest = trace.digest()
    return JobResult(trace.format, digest, policy.fingerprint(digest, trace.format), runs)


def stored(
    policy: Policy,
    job: Job,
    result: JobResult | Refusal,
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
    encoded, steps, messages = [], [], dict[int, str]()
    for step in run.steps:
        encoded.append(encode_step(step))
        steps.append(replace(step, body=None))
        if step.body and step.body.text:
            messages[step.number] = step.body.text
    header, session = run.header(), run.session()
    whole = Run("", digest_of(encoded, header), header, tuple(steps), session=session)
    derived = derived_rows(replace(whole, prices=dict(policy.prices or {})), messages)
    return HeldRun(encoded, header, session, derived, run.line_hashes())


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


Work = Callable[[Job, Progress | None], JobResult | Refusal]

AHEAD = 8  # results that may wait, for each worker. With fewer, one long job idles the others.
DIED = Refusal("the worker that read it died, perhaps for lack of memory")


class Workers:
    """This one does the work in this process. A subclass has others to submit it to."""

    is_remote = False

    def map(
        self, work: Work, jobs: Sequence[Job], progress: Progress
    ) -> Iterator[JobResult | Refusal]:
        total, done = sum(job.size + 1 for job in jobs), 0

        def advance(job: Job, share: float) -> None:
            progress((done + share * (job.size + 1)) / total)

        if count := self.count_for(jobs):
            results = self._spread(work, jobs, AHEAD * count)
        else:
            results = (work(job, partial(advance, job)) for job in jobs)
        for job, result in zip(jobs, results, strict=True):
            yield result
            advance(job, 1.0)
            done += job.size + 1

    def count_for(self, jobs: Sequence[Job]) -> int:
        """How many workers stand ready for these jobs. With none, this process does them."""
        return 0

    def submit(self, work: Work, job: Job) -> Future[JobResult | Refusal]:
        raise NotImplementedError

    def close(self) -> None:
        """Stop the work that is still going on. A pool that broke starts afresh after this."""

    def _spread(self, work: Work, jobs: Sequence[Job], ahead: int) -> Iterator[JobResult | Refusal]:
        remaining = iter(jobs)
        started: deque[tuple[Job, Future[JobResult | Refusal]]] = deque()
        while True:
            for job in islice(remaining, ahead - len(started)):
                started.append((job, self.submit(work, job)))
            if not started:
                return
            if not _is_broken(started[0][1]):
                yield started.popleft()[1].result()
                continue
            # A death fails every job in a pool. Running each alone shows which one caused it.
            self.close()
            while started:
                job, future = started.popleft()
                yield self._alone(work, job) if _is_broken(future) else future.result()

    def _alone(self, work: Work, job: Job) -> JobResult | Refusal:
        if not _is_broken(future := self.submit(work, job)):
            return future.result()
        self.close()
        return DIED


def _is_broken(future: Future[JobResult | Refusal]) -> bool:
    """It waits for the future."""
    return isinstance(future.exception(), BrokenExecutor)
