"""Numba, as every kernel uses it: cached where that can be, and saying why the first start is slow."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

COMPILING = "compiling for this machine, which takes some seconds; each part is compiled once after an install"
NO_CACHE = "compiling at every start, as neither the install nor ~/.cache can be written; set NUMBA_CACHE_DIR"


def kernel(*signatures: Any, **options: Any) -> Callable[[F], F]:
    """`numba.njit`, free of the GIL."""

    jit: Any = partial(numba.njit, *signatures, nogil=True, **options)

    def compiled(function: F) -> F:
        try:
            return jit(cache=True)(function)
        except RuntimeError:
            _notice.text = NO_CACHE
            return jit()(function)

    return compiled


class _Notice(event.Listener):
    text, said = COMPILING, False

    def on_start(self, compiling: event.Event) -> None:
        if not self.said and compiling.data["dispatcher"].py_func.__module__.startswith(f"{__package__}."):
            self.said = True
            logging.getLogger(__package__).warning(self.text)

    def on_end(self, _: event.Event) -> None:
        pass


_notice = _Notice()
event.register("numba:compile", _notice)
