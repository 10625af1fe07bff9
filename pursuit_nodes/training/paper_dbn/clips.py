"""The thesis's data (section 4.3): C2 and true depth from forward flights through rendered forests."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from pursuit_nodes.depth.paper.filters import FilterBankEnergy
from pursuit_nodes.depth.paper.motion_model import C2_CELL_PX, CENTRE, FRAMES, VELOCITY_COUNT, VELOCITY_SHAPE
from pursuit_nodes.depth.paper.network import LOG_DEPTH_RANGE, window_cells
from pursuit_nodes.depth.telemetry import Telemetry
from pursuit_nodes.sim.flight import Flight, random_flight
from pursuit_nodes.sim.paths import log_uniform
from pursuit_nodes.training.checkpoints import Checkpoints

SIZE_PX = (160, 120)
GRID = (SIZE_PX[1] // C2_CELL_PX, SIZE_PX[0] // C2_CELL_PX)
FPS = 30.0
CLIP_END_FRAMES = (FRAMES, FRAMES + 7, FRAMES + 14)  # overlapping clips spare frames
SPEED_RANGE_M_S = (2.0, 9.0)
ALTITUDE_RANGE_M = (1.2, 4.0)
SAVE_INTERVAL_S = 90.0  # the clips are large


@dataclass(frozen=True)
class Clips:
    """`c2` is float16 (clips, cells, 72); `log_depth`, in steps of one frame's flight, float32 (clips, cells)."""

    c2: torch.Tensor
    log_depth: torch.Tensor

    def sample(self, count: int, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        """The windows (count, 648) and depths (count,) of random cells."""
        clip, cell = (rng.integers(size, size=count) for size in self.log_depth.shape)
        return self.c2[clip[:, None], window_cells(*GRID)[cell]].flatten(1).float(), self.log_depth[clip, cell]

    def maps(self) -> np.ndarray:
        """C2 as the first stage gives it, (clips, speeds, directions, h, w)."""
        return self.c2.numpy().transpose(0, 2, 1).reshape(-1, *VELOCITY_SHAPE, *GRID)

    def truth(self) -> np.ndarray:
        """Log depth as maps, (clips, h, w)."""
        return self.log_depth.numpy().reshape(-1, *GRID)


def forward_flight(rng: np.random.Generator, photos: Path | None) -> Flight:
    seed, duration = int(rng.integers(2**62)), CLIP_END_FRAMES[-1] / FPS
    speed, altitude = log_uniform(rng, *SPEED_RANGE_M_S), log_uniform(rng, *ALTITUDE_RANGE_M)
    return random_flight(
        seed, "forest", photos, *SIZE_PX, motion="forward", duration=duration, fps=FPS, speed=speed, altitude=altitude
    )


def clips_of(flight: Flight) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """C2 (speeds, directions, h, w) and true log depth (h, w) of each clip of a flight."""
    bank, depths = FilterBankEnergy(flight.camera), []
    for number in range(CLIP_END_FRAMES[-1]):
        view = flight.view(number / flight.fps)
        bank.observe(view.image, Telemetry(number / flight.fps, view.pose))
        depths.append(view.depth)
        if number + 1 in CLIP_END_FRAMES:
            energy = bank.energy()
            assert energy.c2 is not None
            logs = np.clip(np.log(depths[CENTRE - FRAMES] / energy.clip.step), *LOG_DEPTH_RANGE)
            yield energy.c2, logs.reshape(GRID[0], C2_CELL_PX, GRID[1], C2_CELL_PX).mean((1, 3))


def render_clips(name: str, flights: int, photos: Path | None, checkpoints: Checkpoints) -> Clips:
    """Each flight has a forest of its own, and sets with different names share none."""
    c2 = torch.zeros(flights, len(CLIP_END_FRAMES), GRID[0] * GRID[1], VELOCITY_COUNT, dtype=torch.float16)
    log_depth = torch.zeros(c2.shape[:3])
    checkpoints = replace(checkpoints, seconds_between_saves=SAVE_INTERVAL_S)
    for flight, rng in checkpoints.steps(name, {"c2": c2, "log_depth": log_depth}, count=flights):
        for clip, (energy, truth) in enumerate(clips_of(forward_flight(rng, photos))):
            c2[flight, clip] = torch.from_numpy(energy.reshape(VELOCITY_COUNT, -1).T)
            log_depth[flight, clip] = torch.from_numpy(truth.ravel())
    return Clips(c2.flatten(0, 1), log_depth.flatten(0, 1))
