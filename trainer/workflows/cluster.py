"""Sends joblib's work to a Dask cluster."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from joblib import ParallelBackendBase, parallel_config

from sensorkiln.errors import InputError

WAIT_SECONDS = 10


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Run every `joblib.Parallel` inside on the workers of a scheduler, if one is given."""
    if scheduler is None:
        yield
        return
    with _without_tracebacks(), _connect(scheduler) as client:
        _check_workers(client, scheduler)
        with parallel_config(_Cluster(client, scheduler), n_jobs=-1):
            yield


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """Dask logs pages about a lost connection, which one line of ours reports."""

    def is_brief(record: logging.LogRecord) -> bool:
        return not record.exc_info

    logger = logging.getLogger("distributed.client")
    logger.addFilter(is_brief)
    try:
        yield
    finally:
        logger.removeFilter(is_brief)


def _connect(scheduler: str) -> Any:
    try:
        import distributed
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'sensorkiln[dask]'") from error
    if not scheduler.strip():
        raise InputError("--scheduler needs an address, like tcp://HOST:8786")
    connect: Callable[..., Any] = distributed.Client
    try:
        return connect(scheduler, timeout=WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error


def _check_workers(client: Any, scheduler: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WAIT_SECONDS)
    except TimeoutError as error:
        raise InputError(f"the Dask scheduler at {scheduler} has no workers") from error
    own = version("sensorkiln")
    for worker, found in client.run(version, "sensorkiln", on_error="return").items():
        # Any other error is that of a worker that has just left.
        if isinstance(found, str | PackageNotFoundError) and found != own:
            raise InputError(f"the Dask worker at {worker} needs sensorkiln {own} installed")


class _Cluster(ParallelBackendBase):  # type: ignore[misc]
    """Each task carries its own data, so that the scheduler can repeat it on any worker.

    joblib's own Dask backend stores arrays on one worker, and they are lost with it.
    """

    supports_retrieve_callback = True

    def __init__(self, client: Any, scheduler: str) -> None:
        super().__init__(nesting_level=0)
        self._client, self._scheduler = client, scheduler
        self._n_threads: int = sum(client.nthreads().values())

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return max(2, self._n_threads)  # With one, joblib would do the work here.

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None]) -> Any:
        try:
            future = self._client.submit(func, pure=False)
        except Exception as error:
            # joblib submits from callbacks too, where a raised error would leave it waiting.
            future = Future()
            future.set_exception(error)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        from distributed import KilledWorker

        try:
            return future.result()
        except Exception as error:
            is_lost = isinstance(error, CancelledError | KilledWorker | OSError)
            if is_lost or self._client.status != "running":
                raise InputError(
                    f"the Dask cluster at {self._scheduler} was lost before the work was done"
                ) from error
            raise
