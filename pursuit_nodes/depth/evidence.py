"""What the DBN reads about each cell: the energies, their peaks, and the geometry that says how far to trust them."""

import cv2
import numpy as np
from numba import njit

from pursuit_nodes.depth.history import WANTED_PARALLAX, Baseline
from pursuit_nodes.depth.patches import CELL
from pursuit_nodes.depth.pooling import add_baseline, find_peak, pool_neighbours, pool_scanlines
from pursuit_nodes.depth.sweep import TUNINGS, flow_lines, nearness_of, sweep
from pursuit_nodes.geometry.camera import Camera

# Around the peak each baseline is tried again: (tunings along the flow line, pixels beside it).
# A better match beside the line betrays a thing that moves by itself, or a wrong pose.
PROBES = np.array([(0, 0), (-0.6, 0), (0.6, 0), (0, -1), (0, 1)], np.float32)
PEAKS = 3
CHANNELS = 24 + len(WANTED_PARALLAX) * (len(PROBES) + 4) + TUNINGS // 2


class EvidenceGatherer:
    """`camera` is the pinhole of the working picture."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._shape = rows, columns = camera.height // CELL, camera.width // CELL
        y, x = np.mgrid[:rows, :columns].astype(np.float32) * CELL + (CELL - 1) / 2
        self._pixels = np.stack([x, y, np.ones_like(x)]).reshape(3, -1)
        self._rays = [_byte((x - camera.cx) / camera.fx, 80, 128), _byte((y - camera.cy) / camera.fy, 80, 128)]
        tunings = nearness_of(np.arange(TUNINGS)).astype(np.float32)
        self._tunings = np.ascontiguousarray(np.broadcast_to(tunings[:, None, None], (TUNINGS, rows, columns)))
        self._on_line = np.zeros(TUNINGS, np.float32)
        self._nowhere = np.full(rows * columns, -TUNINGS, np.float32)

    def gather(
        self, grey: np.ndarray, contrast: np.ndarray, strips: np.ndarray, baselines: list[Baseline], typical: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Evidence, uint8 (CHANNELS, rows, columns), and three candidate tunings, float32 (PEAKS, rows, columns).

        The candidates are the peak after pooling along scanlines, its best rival, and the peak of a 3x3 pool.
        """
        shape = self._shape
        lines = [flow_lines(self._camera, baseline.step, typical) for baseline in baselines]
        total = np.zeros((TUNINGS, shape[0] * shape[1]), np.int16)
        summaries = [
            add_baseline(total, sweep(strips, baseline.strips, line, self._tunings, self._on_line).reshape(total.shape))
            for baseline, line in zip(baselines, lines, strict=True)
        ]
        local = pool_neighbours(total.reshape(TUNINGS, *shape)).reshape(total.shape)
        wide = pool_scanlines(total.reshape(TUNINGS, *shape)).reshape(total.shape)
        peak, least = find_peak(wide, self._nowhere)
        rival, rival_least = find_peak(wide, peak)
        local_peak, local_least = find_peak(local, self._nowhere)
        peaks = np.stack([peak, rival, local_peak]).reshape(PEAKS, *shape)

        channels = [*self._rays, *_appearance(grey, contrast), *_steps_to_neighbours(peaks[0])]
        channels += [_byte(candidate, 8) for candidate in peaks]
        channels += [_byte(rival - peak, 8, 128), _byte(local_peak - peak, 32, 128)]
        channels += [_byte(np.sqrt(rival_least - least), 6), _byte(least, 0.1), _byte(local_least, 0.5)]
        channels += [cv2.resize(grey, shape[::-1]), _byte(np.log(contrast[2::CELL, 2::CELL] + 0.25), 45, 64)]
        probes = nearness_of(peaks[0] + PROBES[:, :1, None]).astype(np.float32)
        for baseline, line, summary in zip(baselines, lines, summaries, strict=True):
            channels += [sweep(strips, baseline.strips, line, probes, PROBES[:, 1].copy()), summary[:2], summary[2] * 7]
            channels.append(self._parallax(line))
        channels.append(_likelihoods(local, local_least))
        return np.concatenate([channel.reshape(-1, *shape) for channel in channels]), peaks

    def _parallax(self, line: np.ndarray) -> np.ndarray:
        """The logarithm of the pixels that a cell moves for one unit of nearness: lowest at the heading point."""
        x, y, z = line[:, :3] @ self._pixels
        ex, ey, ez = line[:, 3]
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


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _likelihoods(mismatch: np.ndarray, least: np.ndarray) -> np.ndarray:
    """The energy of each pair of tunings, as a share of the cell's whole: high and narrow where the match is clear."""
    tunings, cells = mismatch.shape
    energy, whole = np.empty((tunings // 2, cells), np.float32), np.zeros(cells, np.float32)
    for pair in range(tunings // 2):
        for cell in range(cells):
            excess = np.float32(min(mismatch[2 * pair, cell], mismatch[2 * pair + 1, cell]) - least[cell])
            share = np.float32(1) / (np.float32(1) + np.float32(0.004) * excess * excess)
            energy[pair, cell] = share
            whole[cell] += share
    likelihood = np.empty(energy.shape, np.uint8)
    for pair in range(tunings // 2):
        for cell in range(cells):
            likelihood[pair, cell] = np.float32(255) * energy[pair, cell] / whole[cell]
    return likelihood
