"""What nodes share when they run in one process."""

import threading
from collections.abc import Callable

from pursuit_nodes.nodes.packets import Packet

LONGEST_WAIT = 0.012  # seconds


class SharedProcess:
    """`receivers` takes each hand-over topic's packets in memory.

    Threads take turns at Python, so depth working on a frame would slow pursuit on that same frame. Depth therefore
    lets the commander answer first, if that is about to happen.
    """

    def __init__(self) -> None:
        self.receivers: dict[str, Callable[[Packet], None]] = {}
        self._changed = threading.Condition()
        self._answered: int | None = None

    def answered(self, nanoseconds: int) -> None:
        """The commander has acted on the frame with this stamp."""
        with self._changed:
            self._answered = nanoseconds
            self._changed.notify_all()

    def await_answer(self, nanoseconds: int) -> None:
        with self._changed:
            # After a wait in vain, pursuit is taken to be off until it answers again.
            if not self._changed.wait_for(
                lambda: self._answered is None or self._answered >= nanoseconds, LONGEST_WAIT
            ):
                self._answered = None
