"""One large mosaic of photo crops and drawn clutter, from which backgrounds and surface textures are cut."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from pursuit_nodes.sim.photos import random_crop

TILE_PX = 320


def mosaic(pictures: Sequence[np.ndarray], tiles_a_side: int, rng: np.random.Generator, device: torch.device) -> Tensor:
    """(3, side, side) BGR from 0 to 1."""
    rows = [np.hstack([_tile(pictures, rng) for _ in range(tiles_a_side)]) for _ in range(tiles_a_side)]
    return (torch.from_numpy(np.vstack(rows)).to(device).permute(2, 0, 1) / 255).contiguous()


def cut(atlas: Tensor, origin: Tensor, offsets: Tensor) -> Tensor:
    """Colours (n, 3, h, w) at `offsets` (n, h, w, 2; mosaic pixels) from `origin` (-1 to 1 across the mosaic)."""
    grid = torch.add(origin, offsets, alpha=2 / atlas.shape[-1])
    return grid_sample(atlas.expand(len(grid), -1, -1, -1), grid, padding_mode="reflection", align_corners=False)


def _tile(pictures: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    tile = _crop(pictures, rng)
    if rng.random() < 0.35:  # bare ground: tarmac, water, a floor
        ground = rng.uniform(30, 220) * np.exp(rng.normal(0, 0.12, 3))
        tile = cv2.convertScaleAbs(ground + (tile - tile.mean((0, 1))) * rng.uniform(0.05, 0.4))
    if rng.random() < 0.6:
        _draw_clutter(tile, _crop(pictures, rng), rng)
    return tile


def _crop(pictures: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    crop = random_crop(pictures[int(rng.integers(len(pictures)))], 0.35, TILE_PX, rng)
    return np.ascontiguousarray(
        crop[:, :: rng.choice([-1, 1]), rng.permutation(3) if rng.random() < 0.3 else [0, 1, 2]]
    )


def _draw_clutter(tile: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> None:
    """Man-made shapes: lanes, kerbs, poles, panels and lettering."""
    heading = rng.uniform(0, 180)
    for _ in range(rng.integers(3, 30)):
        at, kind = rng.uniform(0, TILE_PX, 2), rng.random()
        angle = heading + rng.normal(0, 3) if rng.random() < 0.6 else rng.choice([0, 90, rng.uniform(0, 180)])
        colour = (rng.uniform(10, 255) * np.exp(rng.normal(0, rng.choice([0.03, 0.4]), 3))).clip(0, 255).tolist()
        layer = tile.copy()
        if kind < 0.1:
            text = "".join(map(chr, rng.integers(48, 91, rng.integers(2, 7))))
            cv2.putText(layer, text, at.astype(int).tolist(), 0, rng.uniform(0.4, 1.2), colour, 2, cv2.LINE_AA)
        else:
            size = (rng.uniform(30, 600), rng.exponential(3) + 1) if kind < 0.6 else rng.exponential(30, 2) + 3
            repeats, pitch = rng.choice([1, 1, 1, 3, 8]), rng.normal(0, 14, 2)
            for repeat in range(repeats):
                corners = cv2.boxPoints(((at + repeat * pitch).tolist(), (size[0], size[1]), float(angle)))
                cv2.fillConvexPoly(layer, (16 * corners).astype(np.int32), colour, cv2.LINE_AA, 4)
            if kind > 0.85:
                cv2.copyTo(other, cv2.absdiff(layer, tile)[..., 1].copy(), layer)
        opacity = rng.uniform(0.3, 1)
        cv2.addWeighted(layer, opacity, tile, 1 - opacity, 0, tile)
