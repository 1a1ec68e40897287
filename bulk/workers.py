"""Runs jobs on any `Executor`, and gives their results in the order of the jobs."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from functools import partial
from itertools import islice

from ..adapters.files import Progress
from .jobs import Job, Refusal, Result

Work = Callable[[Job, Progress | None], Result | Refusal]

AHEAD = 8  # results that may wait, for each worker. With fewer, one long job idles the others.
DIED = Refusal("the worker that read it died, perhaps for lack of memory")


class Workers:
    """This one does the work in this process. A subclass has an executor."""

    is_remote = False

    def map(
        self, work: Work, jobs: Sequence[Job], progress: Progress
    ) -> Iterator[Result | Refusal]:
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

    def executor(self) -> Executor:
        raise NotImplementedError

    def replace_broken(self) -> None:
        """Called when a worker has died."""

    def close(self) -> None:
        """Stop the work that is still going on."""

    def _spread(self, work: Work, jobs: Sequence[Job], ahead: int) -> Iterator[Result | Refusal]:
        remaining = iter(jobs)
        started: deque[tuple[Job, Future[Result | Refusal]]] = deque()
        while True:
            for job in islice(remaining, ahead - len(started)):
                started.append((job, self._submit(work, job)))
            if not started:
                return
            if not _is_broken(started[0][1]):
                yield started.popleft()[1].result()
                continue
            # A death fails every job in a pool. Running each alone shows which one caused it.
            self.replace_broken()
            while started:
                job, future = started.popleft()
                yield self._alone(work, job) if _is_broken(future) else future.result()

    def _alone(self, work: Work, job: Job) -> Result | Refusal:
        if not _is_broken(future := self._submit(work, job)):
            return future.result()
        self.replace_broken()
        return DIED

    def _submit(self, work: Work, job: Job) -> Future[Result | Refusal]:
        try:
            return self.executor().submit(work, job, None)
        except BrokenExecutor as error:
            failed: Future[Result | Refusal] = Future()
            failed.set_exception(error)
            return failed


def _is_broken(future: Future[Result | Refusal]) -> bool:
    """It waits for the future."""
    return isinstance(future.exception(), BrokenExecutor)
