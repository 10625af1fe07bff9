"""Numba, as every kernel uses it: cached where that can be, and saying why the first start is slow."""

import logging
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

COMPILING = "compiling for this machine, which takes some seconds; each part is compiled once after an install"
NO_CACHE = "every start will compile, as neither the install nor ~/.cache can be written; set NUMBA_CACHE_DIR"


def kernel(*signatures: Any, **options: Any) -> Callable[[F], F]:
    """`numba.njit`, free of the GIL."""

    jit: Any = partial(numba.njit, *signatures, nogil=True, **options)

    def compiled(function: F) -> F:
        try:
            return jit(cache=True)(function)
        except RuntimeError:
            _say_once(NO_CACHE)
            return jit()(function)

    return compiled


@cache
def _say_once(text: str) -> None:
    logging.getLogger(__package__).warning(text)


class _Notice(event.Listener):
    def on_start(self, compiling: event.Event) -> None:
        if compiling.data["dispatcher"].py_func.__module__.startswith(f"{__package__}."):
            _say_once(COMPILING)

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
