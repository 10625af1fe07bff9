"""Telling the user why the first start is slow."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

NOTICE = "compiling for this machine; only the first start after an install takes this long"


@contextmanager
def compile_notice(say: Callable[[str], object]) -> Iterator[None]:
    """Calls `say` once if Numba has to compile inside, and not if it finds everything in its cache."""
    from numba.core import event  # slow to import, and pursuit needs none of it

    class Listener(event.Listener):
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                say(NOTICE)

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
