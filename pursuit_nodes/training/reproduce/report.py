"""What a paper's experiments are given, and what they hand back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

Row = dict[str, Any]


@dataclass(frozen=True)
class Setup:
    """`folder` is for checkpoints and weights. `effort` scales the data and the steps; 1 is the shipped recipe."""

    folder: Path
    seed: int = 0
    effort: float = 1.0
    device: str = "cpu"
    photos: Path | None = None
    videos: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Claim:
    """A paper's statement, the test that we put it to, and its outcome: None if these inputs cannot tell."""

    published: str
    test: str
    ours: str
    holds: bool | None


@dataclass(frozen=True)
class Report:
    """Each table's rows share their keys. `notes` say what stood in for data that was not given."""

    tables: dict[str, list[Row]]
    claims: list[Claim]
    figures: dict[str, Figure]
    notes: list[str]
