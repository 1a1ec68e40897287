"""Worker processes on this machine. Outside `lanes/`, nothing else starts a process."""

import gc
import os
import runpy
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, TypeVar

from .jobs import Job, JobResult, Refusal, Work, Workers

T = TypeVar("T")

BYTES_PER_WORKER = 8_000_000  # with less to do, a worker takes longer to start than it saves
BYTES_PER_JOB = 30_000  # what opening any input costs, in the same unit
MOST_WORKERS = 16  # unless more are asked for; each needs up to 300 MiB

_between_jobs = threading.Lock()  # in a worker: held while it may be sending a result


class LocalWorkers(Workers):
    """As many as are asked for, or else as many as there are cores and work for."""

    def __init__(self, count: int | None) -> None:
        self._asked, self._count = count, 0
        self._pool: _Pool | None = None

    def count_for(self, jobs: Sequence[Job]) -> int:
        worth = sum(job.size + BYTES_PER_JOB for job in jobs) // BYTES_PER_WORKER
        count = min(len(jobs), self._asked or min(_cores(), MOST_WORKERS, worth))
        if count < 2:
            return 0
        if count > self._count:
            self.close()
            self._count = count
            try:
                self._prepare()
            except (BrokenExecutor, NotImplementedError, OSError):  # a sandbox may allow no pool
                self.close()
                self._asked, self._count = 1, 0
        return self._count

    def submit(self, work: Work, job: Job) -> Future[JobResult | Refusal]:
        try:
            return self._running_pool().submit(work, job, None)
        except BrokenExecutor as error:
            failed: Future[JobResult | Refusal] = Future()
            failed.set_exception(error)
            return failed

    def close(self) -> None:
        if self._pool:
            self._pool.stop()
        self._pool = None

    def _running_pool(self) -> "_Pool":
        self._pool = self._pool or _Pool(self._count)
        return self._pool

    def _prepare(self) -> None:
        """Compile the scanner's rules here if they are not cached, while the workers start."""
        from ..core.redact.providers import is_compiled, scanner

        started = [self._running_pool().submit(int) for _ in range(self._count)]
        if not is_compiled():
            scanner()
        for each in started:
            each.result()


class _Pool(ProcessPoolExecutor):
    """Its workers end as soon as it is stopped, or this process ends in whatever way."""

    def __init__(self, count: int) -> None:
        context = get_context("spawn")  # a fork would copy the locks that other threads hold
        self._watched, self._held_open = context.Pipe(duplex=False)
        given = {"package": __name__.rsplit(".", 2)[0], "parent": self._watched}
        start: Any = (str(Path(__file__).with_name("start_worker.py")), given, "__worker__")
        super().__init__(count, context, runpy.run_path, start)

    def submit(self, function: Callable[..., T], /, *args: Any, **named: Any) -> Future[T]:
        with _interrupts_blocked():  # it may start a worker, which inherits that
            return super().submit(_run, function, *args, **named)

    def stop(self) -> None:
        self._held_open.close()
        self.shutdown(cancel_futures=True)
        self._watched.close()


def become_worker(parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C ends
    gc.set_threshold(50_000)  # as on the command line
    _between_jobs.acquire()
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()


def _end_with(parent: Connection) -> None:
    wait([parent])  # nothing is sent, so this returns when the other end closes
    _between_jobs.acquire(timeout=2)  # the pool would wait for ever for the rest of a result
    os._exit(0)


def _run(function: Callable[..., T], *args: Any, **named: Any) -> T:
    _between_jobs.release()
    try:
        return function(*args, **named)
    finally:
        _between_jobs.acquire()


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    if not hasattr(signal, "pthread_sigmask"):  # on Windows
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
