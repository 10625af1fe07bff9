"""What every bag, video, folder and stream looks like to its readers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pursuit_nodes.geometry.frame_info import NANOSECONDS
from pursuit_nodes.interfaces import Message


@dataclass(frozen=True)
class Event:
    """A message for our input `topic` (`image`, `odom` and so on), and when it was recorded."""

    topic: str
    nanoseconds: int
    message: Message

    @property
    def seconds(self) -> float:
        return self.nanoseconds / NANOSECONDS


@dataclass
class Recording:
    """`sources` names what feeds each of our input topics. `remarks` grows as damage is found."""

    sources: dict[str, str] = field(default_factory=dict)
    frame_count: int | None = None
    camera_topic: str = ""
    live: bool = False
    remarks: list[str] = field(default_factory=list)

    def events(self) -> Iterator[Event]:
        """From the start, in the order recorded."""
        raise NotImplementedError

    def remark(self, text: str) -> None:
        if text not in self.remarks:
            self.remarks.append(text)


def in_natural_order(paths: Iterator[Path]) -> list[Path]:
    """`part_2` before `part_10`."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(24), path.name))
