"""What the DBN reads about each cell: the matching costs, their minima, and the geometry that limits their accuracy."""

import cv2
import numpy as np

from pursuit_nodes.depth.plane_sweep.keyframes import Baseline
from pursuit_nodes.depth.plane_sweep.packets import PEAKS
from pursuit_nodes.depth.plane_sweep.pooling import add_baseline, find_peak, pool_neighbours, pool_scanlines
from pursuit_nodes.depth.plane_sweep.sweep import sweep
from pursuit_nodes.depth.plane_sweep.tunings import TUNING_COUNT, inverse_depth_of
from pursuit_nodes.depth.retina import CELL_PX
from pursuit_nodes.geometry.camera import Camera

# Around the peak each baseline is tried again: (tunings along the flow line, pixels beside it).
# A better match beside the line indicates a thing that moves by itself, or a wrong pose.
PROBE_OFFSETS = np.array([(0, 0), (-0.6, 0), (0.6, 0), (0, -1), (0, 1)], np.float32)


class EvidenceGatherer:
    """`camera` is the pinhole of the working picture."""

    def __init__(self, camera: Camera) -> None:
        self._shape = rows, columns = camera.height // CELL_PX, camera.width // CELL_PX
        y, x = np.indices(self._shape, np.float32).reshape(2, -1) * CELL_PX + (CELL_PX - 1) / 2
        self._centres = np.stack([x, y, np.ones_like(x)])
        self._rays = [_byte((x - camera.cx) / camera.fx, 80, 128), _byte((y - camera.cy) / camera.fy, 80, 128)]
        self._tunings = inverse_depth_of(np.arange(TUNING_COUNT, dtype=np.float32))[:, None].repeat(rows * columns, 1)
        self._on_line = np.zeros(TUNING_COUNT, np.float32)
        self._unmoving = np.zeros(3, np.float32), self._tunings[:1], self._on_line

    def gather(
        self, grey: np.ndarray, contrast: np.ndarray, strips: np.ndarray, baselines: list[Baseline]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Evidence, uint8 (CHANNELS, rows, columns), and the candidate tunings, float32 (PEAKS, rows, columns).

        The candidates are the peak after pooling along scanlines, the second peak, the peak of a 3x3 pool, and the
        cell's own peak, which keeps thin things.
        """
        # Each is `then`, `turned` and `epipole`, as `sweep` takes them.
        flows = [(each.strips, each.lines[:, :3] @ self._centres, each.lines[:, 3].copy()) for each in baselines]
        own = np.zeros(self._tunings.shape, np.int16)
        summaries = [add_baseline(own, sweep(strips, *flow, self._tunings, self._on_line)) for flow in flows]
        local, wide = (
            pool(own.reshape(-1, *self._shape)).reshape(own.shape) for pool in (pool_neighbours, pool_scanlines)
        )
        (peak, least), (local_peak, local_least), (own_peak, own_least) = map(find_peak, (wide, local, own))
        second, second_least = find_peak(wide, peak)
        peaks = np.stack([peak, second, local_peak, own_peak]).reshape(PEAKS, *self._shape)

        channels = [*self._rays, *_appearance(grey, contrast), *_steps_to_neighbours(peaks[0])]
        channels += [_byte(candidate, 8) for candidate in peaks[:3]]
        channels += [_byte(second - peak, 8, 128), _byte(local_peak - peak, 32, 128)]
        channels += [_byte(np.sqrt(second_least - least), 6), _byte(least, 0.1), _byte(local_least, 0.5)]
        log_contrast = np.log(contrast[2::CELL_PX, 2::CELL_PX] + 0.25)
        channels += [cv2.resize(grey, self._shape[::-1]), _byte(log_contrast, 45, 64)]
        probes = inverse_depth_of(peak + PROBE_OFFSETS[:, :1])
        for flow, summary in zip(flows, summaries, strict=True):
            channels += [sweep(strips, *flow, probes, PROBE_OFFSETS[:, 1].copy()), summary[:2], summary[2] * 7]
            channels.append(_parallax(*flow[1:]))
        channels.append(_likelihoods(local, local_least))
        channels += [_byte(own_peak - peak, 16, 128), _byte(own_least, 0.5)]
        # What matches without moving at all is on the lens, or travels with the camera.
        channels += [sweep(strips, then, self._centres, *self._unmoving) for then, _, _ in flows[::2]]
        return np.concatenate([channel.reshape(-1, *self._shape) for channel in channels]), peaks


def _parallax(turned: np.ndarray, epipole: np.ndarray) -> np.ndarray:
    """The logarithm of the pixels that a cell moves for one unit of inverse depth: lowest at the heading point."""
    (x, y, z), (ex, ey, ez) = turned, epipole
    return _byte(np.log((ex * z - x * ez) ** 2 + (ey * z - y * ez) ** 2 + 0.05), 20, 60)


def _byte(values: np.ndarray, gain: float, offset: float = 0) -> np.ndarray:
    """Scaled, rounded and saturated to uint8."""
    return cv2.addWeighted(values, gain, values, 0, offset, dtype=cv2.CV_8U)


def _appearance(grey: np.ndarray, contrast: np.ndarray) -> list[np.ndarray]:
    """Each of a cell's 2x2 pixels against its surround, finely and coarsely: where the picture's edges run."""
    size = grey.shape[1] // 2, grey.shape[0] // 2
    half = cv2.resize(grey, size).astype(np.float32)
    fine = (half - cv2.blur(half, (3, 3))) / (contrast[::2, ::2] + 1)
    coarse = half - cv2.blur(half, (7, 7))
    maps = _byte(fine, 40, 128), _byte(coarse / (np.abs(coarse) + 12), 127, 128)
    return [picture[y::2, x::2] for picture in maps for y in (0, 1) for x in (0, 1)]


def _steps_to_neighbours(peak: np.ndarray) -> list[np.ndarray]:
    padded = cv2.copyMakeBorder(peak, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    steps = (side - peak for side in (padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2, 1:-1], padded[2:, 1:-1]))
    return [_byte(step / (np.abs(step) + 2), 127, 128) for step in steps]


def _likelihoods(cost: np.ndarray, least: np.ndarray) -> np.ndarray:
    """The energy of each pair of tunings, as a share of the cell's whole: high and narrow where the match is clear."""
    energy = (np.minimum(cost[::2], cost[1::2]) - least).astype(np.float32)
    energy *= energy
    energy += 250
    np.reciprocal(energy, out=energy)
    energy *= 255 / energy.sum(0)
    return energy.astype(np.uint8)
