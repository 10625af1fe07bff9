"""One output topic. Nodes publish from tables of these, and `pursuit replay` records from the same tables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pursuit_nodes.interfaces import Fields

Result = TypeVar("Result")


@dataclass(frozen=True)
class Output(Generic[Result]):
    """`fields` may give None for nothing to say. An output that is `on_demand` is built only for a subscriber."""

    topic: str
    kind: str
    fields: Callable[[Result], Fields | None]
    on_demand: bool = False
