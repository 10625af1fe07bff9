"""The thesis's data (section 4.3): C2 and true depth from forward flights through rendered forests."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from pursuit_nodes.depth.paper.filters import FilterBankEnergy
from pursuit_nodes.depth.paper.motion_model import CENTRE, DIRECTIONS, FRAMES, SPEEDS, STRIDE, TUNINGS
from pursuit_nodes.depth.paper.network import LOG_DEPTH_RANGE, window_cells
from pursuit_nodes.sim.flight import Flight, random_flight
from pursuit_nodes.sim.paths import log_uniform
from pursuit_nodes.training.checkpoints import Checkpoints

WIDTH, HEIGHT = 160, 120
GRID = (HEIGHT // STRIDE, WIDTH // STRIDE)
FPS = 30.0
CLIP_ENDS = (FRAMES, FRAMES + 7, FRAMES + 14)  # overlapping clips spare frames
FLIGHT_SPEEDS = (2.0, 9.0)  # m/s
ALTITUDES = (1.2, 4.0)  # metres
SECONDS_BETWEEN_SAVES = 90.0  # the clips are large


@dataclass(frozen=True)
class Clips:
    """`c2` is float16 (clips, cells, TUNINGS); `log_depth`, in steps of one frame's flight, float32 (clips, cells)."""

    c2: torch.Tensor
    log_depth: torch.Tensor

    def sample(self, count: int, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        """The windows (count, 648) and depths (count,) of random cells."""
        clip, cell = (rng.integers(size, size=count) for size in self.log_depth.shape)
        return self.c2[clip[:, None], window_cells(*GRID)[cell]].flatten(1).float(), self.log_depth[clip, cell]

    def maps(self) -> np.ndarray:
        """C2 as the first stage gives it, (clips, speeds, directions, h, w)."""
        return self.c2.numpy().transpose(0, 2, 1).reshape(-1, len(SPEEDS), len(DIRECTIONS), *GRID)

    def truth(self) -> np.ndarray:
        """Log depth as maps, (clips, h, w)."""
        return self.log_depth.numpy().reshape(-1, *GRID)


def forward_flight(rng: np.random.Generator, photos: Path | None) -> Flight:
    return random_flight(
        int(rng.integers(2**62)),
        "forest",
        photos,
        WIDTH,
        HEIGHT,
        motion="forward",
        duration=CLIP_ENDS[-1] / FPS,
        fps=FPS,
        speed=log_uniform(rng, *FLIGHT_SPEEDS),
        altitude=log_uniform(rng, *ALTITUDES),
    )


def clips_of(flight: Flight) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """C2 (speeds, directions, h, w) and true log depth (h, w) of each clip of a flight."""
    bank, depths = FilterBankEnergy(flight.camera), []
    for number in range(CLIP_ENDS[-1]):
        view = flight.view(number / flight.fps)
        bank.observe(view.image, number / flight.fps, view.pose)
        depths.append(view.depth)
        if number + 1 in CLIP_ENDS:
            energy = bank.energy()
            assert energy.c2 is not None
            logs = np.clip(np.log(depths[CENTRE - FRAMES] / energy.passage.step), *LOG_DEPTH_RANGE)
            yield energy.c2, logs.reshape(GRID[0], STRIDE, GRID[1], STRIDE).mean((1, 3))


def render_clips(name: str, flights: int, photos: Path | None, checkpoints: Checkpoints) -> Clips:
    """Each flight has a forest of its own, and sets with different names share none."""
    c2 = torch.zeros(flights, len(CLIP_ENDS), GRID[0] * GRID[1], TUNINGS, dtype=torch.float16)
    log_depth = torch.zeros(c2.shape[:3])
    checkpoints = replace(checkpoints, seconds_between_saves=SECONDS_BETWEEN_SAVES)
    for flight, rng in checkpoints.steps(name, {"c2": c2, "log_depth": log_depth}, count=flights):
        for clip, (energy, truth) in enumerate(clips_of(forward_flight(rng, photos))):
            c2[flight, clip] = torch.from_numpy(energy.reshape(TUNINGS, -1).T)
            log_depth[flight, clip] = torch.from_numpy(truth.ravel())
    return Clips(c2.flatten(0, 1), log_depth.flatten(0, 1))
