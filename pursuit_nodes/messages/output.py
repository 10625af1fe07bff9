"""One output topic. Nodes publish from tables of these, and `pursuit replay` records from the same tables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pursuit_nodes.messages.types import Message

Result = TypeVar("Result")


@dataclass(frozen=True)
class Output(Generic[Result]):
    """`message` may give None for nothing to say. An output that is `for_show` is built only when someone looks."""

    topic: str
    kind: str
    message: Callable[[Result], Message | None]
    for_show: bool = False
