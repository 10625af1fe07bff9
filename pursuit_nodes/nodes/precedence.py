"""Threads take turns at Python, so whatever else a process does would slow its answer to a frame."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rclpy.executors import SingleThreadedExecutor

LONGEST = 0.008  # seconds for which a frame holds other callbacks up, watchdogs included


class Precedence:
    def __init__(self) -> None:
        self._free, self._until = threading.Event(), 0.0

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self._free.clear()
        self._until = time.monotonic() + LONGEST
        try:
            yield
        finally:
            self._free.set()

    def give_way(self) -> None:
        self._free.wait(self._until - time.monotonic())


class YieldingExecutor(SingleThreadedExecutor):
    """Starts no callback while another thread has the precedence."""

    def __init__(self, precedence: Precedence) -> None:
        super().__init__()
        self._precedence = precedence

    def wait_for_ready_callbacks(self, *arguments: Any, **options: Any) -> Any:
        ready = super().wait_for_ready_callbacks(*arguments, **options)
        self._precedence.give_way()
        return ready
