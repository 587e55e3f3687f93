"""Runs the jobs of a sweep or an exploration: in this process, in a pool of others, or on a Dask cluster."""

import marshal
import multiprocessing
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager, nullcontext
from io import BytesIO
from multiprocessing.connection import Connection
from pickle import PicklingError
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from ringlab.util.user_errors import ClusterError, UsageError

MOST_JOBS = 1_024
_CONNECT_TIMEOUT = 5

Job = Callable[[], Any]
# A function that runs jobs, and yields each one's position and result as it finishes.
Workers = Callable[[Sequence[Job]], Iterator[tuple[int, Any]]]


def start_workers(jobs: int | None, scheduler: str | None) -> AbstractContextManager[Workers]:
    """Returns a context that provides the workers. However its block ends, no job goes on running."""
    if scheduler is not None:
        if jobs is not None:
            raise UsageError("give either jobs or a scheduler: a Dask cluster has its own number of workers")
        return _dask(scheduler)
    if jobs is not None and not 1 <= jobs <= MOST_JOBS:
        raise UsageError(f"jobs must be from 1 to {MOST_JOBS:,}")
    return nullcontext(_here) if jobs == 1 else _pool(jobs)


def _here(jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
    return enumerate(job() for job in jobs)


@contextmanager
def _pool(size: int | None) -> Iterator[Workers]:
    context = multiprocessing.get_context("spawn")  # A fork would copy the locks of the caller's threads.
    lifeline, held = context.Pipe(duplex=False)

    def work(jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        pickled = list(map(_pickled, jobs))
        # Submitting starts the worker processes, so it is done in a thread that blocks SIGINT. Ctrl-C then
        # cannot interrupt a start halfway. The workers inherit the mask, so only this process sees Ctrl-C.
        with _main_hidden(), ThreadPoolExecutor(1) as starter:
            starter.submit(signal.pthread_sigmask, signal.SIG_BLOCK, [signal.SIGINT])
            futures = starter.submit(lambda: [pool.submit(_run_pickled, job) for job in pickled]).result()
        positions = {future: position for position, future in enumerate(futures)}
        return ((positions[future], cloudpickle.loads(future.result())) for future in as_completed(positions))

    with lifeline, ProcessPoolExecutor(size, context, _exit_with_parent, (lifeline,)) as pool, held:
        try:
            yield work
        except BrokenProcessPool:
            raise ClusterError("a worker process died; if memory ran out, use fewer jobs") from None


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle also takes closures, and what a script or a notebook defines."""

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):  # cloudpickle would drop the name of its file, which reports show.
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def _pickled(value: object) -> bytes:
    try:
        _Pickler(buffer := BytesIO()).dump(value)
    except (PicklingError, TypeError) as error:
        raise UsageError(f"this cannot be sent to another process ({error}); give jobs=1") from None
    return buffer.getvalue()


def _run_pickled(job: bytes) -> bytes:
    return _pickled(cloudpickle.loads(job)())


@contextmanager
def _main_hidden() -> Iterator[None]:
    """Keeps a new worker from running the caller's script again, as `multiprocessing` would have it do."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _exit_with_parent(lifeline: Connection) -> None:
    """Makes a worker exit, even in the middle of a run, once the sweep closes the pipe or is killed."""

    def watch() -> None:
        lifeline.poll(None)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _dask(address: str) -> Iterator[Workers]:
    try:
        import distributed
    except ImportError:
        raise UsageError("a scheduler needs Dask: pip install 'ringlab[dask]'") from None
    dask: Any = distributed  # Dask has too few type annotations for strict mypy.
    # A Client that is given a bad address hangs when it is garbage-collected, so check the form first.
    form = re.fullmatch(r"(?:(?:tcp|tls|wss?)://)?(?:[\w.-]+|\[[\da-f:]+\]):(\d{1,5})", address, re.ASCII)
    if not form or not 0 < int(form[1]) < 65_536:
        raise UsageError("a scheduler's address looks like tcp://HOST:8786")
    if address.startswith("tls:") and not dask.Security().get_connection_args("client")["ssl_context"]:
        raise UsageError("this address needs certificates: set them in Dask's own configuration")
    try:
        client = dask.Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
    except OSError:
        raise ClusterError(f"no Dask scheduler answers at {address}") from None

    def work(jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        positions = {
            client.submit(_run_pickled, _pickled(job), pure=False): position
            for position, job in enumerate(jobs)
        }
        for future in dask.as_completed(positions, loop=client.loop):
            try:
                result = future.result()
            except Exception as error:
                raise ClusterError(
                    f"the Dask cluster could not run a job ({type(error).__name__}: {error}); "
                    "each of its workers needs this version of ringlab, and what your code imports"
                ) from None
            yield positions[future], cloudpickle.loads(result)

    with client:  # The scheduler drops the jobs of a client that has gone.
        yield work
