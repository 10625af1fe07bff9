"""Running work side by side."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from pursuit_nodes.errors import InputError
from pursuit_nodes.interruption import end_with_parent
from pursuit_nodes.tuning import tune_process

T = TypeVar("T")
# Each job's index, with its result or with the error that ended it.
Finished = Generator[tuple[int, Any], None, None]
CONNECT_TIMEOUT_S = 10


def one_ahead(items: Iterator[T]) -> Generator[T, None, None]:
    """`items`, none of them None, each made on a thread while the one before is in use. Closing waits for that."""
    with ThreadPoolExecutor(1) as thread:
        upcoming = thread.submit(lambda: next(items, None))
        while (item := upcoming.result()) is not None:
            upcoming = thread.submit(lambda: next(items, None))
            yield item


def on_this_machine(jobs: Sequence[Callable[[], Any]], count: int) -> Finished:
    """Each worker is a pool of one, because a crash breaks a whole pool and would take the other jobs along."""
    own, pools = threading.local(), []
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

    def run(job: Callable[[], Any]) -> Any:
        if not hasattr(own, "pool"):
            own.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _become_worker)
            pools.append(own.pool)
        try:
            return own.pool.submit(job).result()
        except BrokenProcessPool:
            del own.pool
            raise

    threads = ThreadPoolExecutor(count or cores)
    try:
        futures = {threads.submit(run, job): index for index, job in enumerate(jobs)}
        for future in as_completed(futures):
            yield futures[future], future.exception() or future.result()
    except BaseException:
        threads.shutdown(wait=False, cancel_futures=True)
        for child in multiprocessing.active_children():
            child.terminate()
        raise
    finally:
        threads.shutdown()
        for pool in pools:
            pool.shutdown()


def _become_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent passes it on
    end_with_parent()
    tune_process()


def on_cluster(jobs: Sequence[Callable[[], Any]], address: str) -> Finished:
    """The scheduler gives a dead worker's job to another."""
    import distributed

    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        futures = {client.submit(job, pure=False): index for index, job in enumerate(jobs)}
        for future in distributed.as_completed(futures):
            yield futures[future], future.exception() or future.result()
