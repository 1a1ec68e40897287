"""The lane `cluster`: an import's jobs on dask.distributed. The files are on shared storage."""

import io
import ipaddress
import pickle
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from pkgutil import resolve_name
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from ..bulk.jobs import DIED, Job, JobResult, Refusal, Work, Workers
from ..core import __version__
from ..core.errors import RundebugError, missing_extra
from ..core.model import FACTS_VERSION

PACKAGE = __name__.rsplit(".", 2)[0]
INSTALLED = "rundebug"  # its name on the cluster. Under Hermes it can have another here.
VERSION = f"{__version__} (facts {FACTS_VERSION})"
CONNECT_SECONDS = 10

_one_job = threading.Lock()  # a worker's threads would share one parser


def cluster_workers(address: str) -> Workers:
    address = _checked(address)
    try:
        import distributed
    except ImportError:
        raise missing_extra("cluster", "distributed>=2025.1") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        tls = " and Dask's TLS settings" if address.startswith("tls") else ""
        raise RundebugError(
            f"Cannot connect to the cluster ({type(error).__name__}). Check the address{tls}."
        ) from None
    return _Cluster(client)


def _checked(address: str) -> str:
    """It goes by the address as written, and looks no name up."""
    address = address if "://" in address else f"tcp://{address}"
    try:
        url = urlsplit(address)
        is_valid = url.scheme in ("tcp", "tls") and url.hostname and url.port
    except ValueError:
        is_valid = False
    if not is_valid or address != f"{url.scheme}://{url.netloc}" or "@" in address:
        raise RundebugError("Give the scheduler's address as tls://HOST:PORT or tcp://HOST:PORT.")
    if not _is_private(address):
        raise RundebugError(
            "Your hide rules travel to the workers, so an address beyond loopback must be "
            "tls://HOST:PORT, with Dask's TLS settings."
        )
    return address


def _is_private(address: str) -> bool:
    """Whether what is sent there is encrypted, or stays on the machine."""
    url = urlsplit(address)
    if url.scheme == "tls" or url.hostname == "localhost":
        return True
    try:
        return ipaddress.ip_address(url.hostname or "").is_loopback
    except ValueError:
        return False


class _Cluster(Workers):
    is_remote = True

    def __init__(self, client: Any) -> None:
        self._client = client

    def count_for(self, jobs: Sequence[Job]) -> int:
        addresses = self._client.nthreads()
        if not addresses:
            raise RundebugError("The cluster has no workers.")
        if not all(map(_is_private, addresses)):  # as behind a tunnel to the scheduler
            raise RundebugError("The cluster has workers beyond loopback that do not use TLS.")
        return len(addresses)

    def close(self) -> None:
        self._client.close()  # the scheduler then drops this client's tasks

    def submit(self, work: Work, job: Job) -> Future[JobResult | Refusal]:
        """Calls and results travel as bytes: the package may have another name at each end."""
        future: Future[JobResult | Refusal] = Future()
        call = pickle.dumps(partial(work, job, None))
        try:
            task = self._client.submit(
                _InstalledRun(), PACKAGE, VERSION, call, key=f"rundebug-{uuid4()}"
            )
        except Exception as error:
            raise _lost(error) from None
        task.add_done_callback(partial(_settle, future))
        return future


def _settle(future: Future[Any], task: Any) -> None:
    from distributed import KilledWorker

    try:
        result = _Unpickler(task.result(), INSTALLED).load()
    except KilledWorker:  # Dask has tried it on several workers, and each died
        result = DIED
    except BaseException as error:
        result = _lost(error)
    task.release()
    if isinstance(result, RundebugError):
        future.set_exception(result)
    else:
        future.set_result(result)


def _lost(error: BaseException) -> RundebugError:
    return RundebugError(
        f"The cluster failed ({type(error).__name__}). Check that it is up, and that rundebug is "
        "installed on its scheduler and workers. What was imported so far is stored."
    )


def run(package: str, version: str, call: bytes) -> bytes:
    """What a worker runs."""
    try:
        if version != VERSION:
            raise RundebugError(f"A worker has rundebug {VERSION}, and this is {version}.")
        with _one_job:
            return pickle.dumps(_Unpickler(call, package).load()())
    except RundebugError as error:
        return pickle.dumps(error)


class _InstalledRun:
    """Pickles as `run` in the package that the cluster has installed."""

    def __call__(self) -> None:
        """Dask takes only a callable."""

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve_name, (f"{INSTALLED}.lanes.cluster:run",)


class _Unpickler(pickle.Unpickler):
    """Reads what this package pickled under another name."""

    def __init__(self, data: bytes, package: str) -> None:
        super().__init__(io.BytesIO(data))
        self._package = package

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith(f"{self._package}."):
            module = PACKAGE + module.removeprefix(self._package)
        return super().find_class(module, name)
