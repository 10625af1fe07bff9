"""Motion beyond the RBMs' two pixels: they null the slip from coarse to fine, for the scene and for the target."""

import math
from itertools import product

import cv2
import numpy as np

from pursuit_nodes.boltzmann.rbm import GatedRbm
from pursuit_nodes.kernels import kernel
from pursuit_nodes.tracking.boxes import bounds_of
from pursuit_nodes.tracking.catch_up.sparse_coder import SparseCoder
from pursuit_nodes.tracking.rbms import REACH, VAGUE, GazeRbm, PopulationReadout
from pursuit_nodes.tracking.retina import (
    FIELD,
    PATCH,
    overview,
    positive_contrast,
    retinal_image,
)

SPACING = 2 * REACH + 1  # between guesses whose reaches just tile the plane
MARGIN = SPACING + REACH
AROUND = np.array(
    sorted(product((-SPACING, 0, SPACING), repeat=2), key=lambda guess: np.hypot(guess[0], guess[1])), float
)
GOOD_CONSTANCY = 0.45  # wider guesses are tried only below this
CLEARLY_BETTER = 0.15
FAIR_CONSTANCY = 0.3  # unrelated views reach about this by chance
FINEST_STEP = 0.6  # magnifying further shows no more detail
SCENE_FIELDS = 36
# The read-out leans toward whole pixels; between two views half a pixel apart, the leanings cancel.
TREMOR = (-0.25, 0.25)
STACKED = np.array([(0.0, 0.0), (0.0, PATCH)])  # the corners of those views, one above the other
LONG_SLIP = 1.3  # retinal pixels; the read-out falls short of longer ones, so they are read again
LEAST_TEXTURE = 0.02  # share of a view that must have contrast


def target_steps(size: np.ndarray) -> np.ndarray:
    """(2 levels, x and y): the target fills one receptive field, then all nine."""
    return np.maximum(size / [[FIELD], [PATCH]], FINEST_STEP)


def target_retina(frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.array([retinal_image(frame, centre, step) for step in target_steps(size)], np.uint8)


def likeness(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Eq. 14 for float32 zeros and ones, (h, w) against each of (n, h, w), with the α at which chance scores 0."""
    return _likeness(before.ravel(), np.ascontiguousarray(after).reshape(len(after), -1))


@kernel(fastmath=True, error_model="numpy")
def _likeness(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    constancy = np.zeros(len(after))
    for view in range(len(after)):
        lit = changed = np.float32(0)
        for i in range(len(before)):
            lit, changed = lit + before[i], changed + abs(before[i] - after[view, i])
        if lit >= LEAST_TEXTURE * len(before):
            constancy[view] = max(0.0, 1 - float(changed) / float(2 * lit * (1 - lit / len(before))))
    return constancy


class Pyramid:
    def __init__(self, encoder: GatedRbm, gaze: GazeRbm) -> None:
        self._coder, self._readout = SparseCoder(encoder), PopulationReadout(gaze)
        self.forget_scene()

    def forget_scene(self) -> None:
        self._scene: tuple[np.ndarray, np.ndarray] | None = None  # the last overview, and its contrast
        self._scene_shift = np.zeros(2)

    def camera_shift(self, frame: np.ndarray) -> np.ndarray:
        """How far the scene as a whole moved since the last call, in frame pixels."""
        bounds = bounds_of(frame)
        fields = np.maximum(2, np.rint(bounds * (SCENE_FIELDS / bounds.prod()) ** 0.5))
        grey = overview(frame, int(fields[0]) * FIELD, int(fields[1]) * FIELD)
        before, self._scene = self._scene, (grey, positive_contrast(grey))
        if before is None:
            return np.zeros(2)
        shift, constancy = self._align(before[1], self._scene[1], np.rint([self._scene_shift]))
        if constancy < GOOD_CONSTANCY:
            coarse_before, coarse = (positive_contrast(cv2.pyrDown(image)) for image in (before[0], grey))
            guess, _ = self._align(coarse_before, coarse, AROUND + np.rint(self._scene_shift / 2))
            shift, constancy = self._align(before[1], self._scene[1], np.rint([2 * guess]))
        self._scene_shift = shift if constancy > FAIR_CONSTANCY else np.zeros(2)
        return self._scene_shift * bounds / (fields * FIELD)

    def follow(
        self, frame: np.ndarray, retina: np.ndarray, expected: np.ndarray, size: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Find `retina` near `expected`: a centre within a pixel or two, and the fine codes and constancy there."""
        coarse_step, fine_step = target_steps(size)
        field, fine = retina[0, FIELD:-FIELD, FIELD:-FIELD].astype(np.float32), retina[1].astype(np.float32)
        surround = retinal_image(frame, expected, coarse_step, FIELD + 2 * MARGIN)
        shift, constancy = self._align(field, surround, AROUND[:1] + MARGIN)
        if constancy < GOOD_CONSTANCY:
            far_shift, far_constancy = self._align(field, surround, AROUND + MARGIN)
            if far_constancy > constancy + CLEARLY_BETTER:
                shift, constancy = far_shift, far_constancy
        centre = expected + (shift - MARGIN) * coarse_step
        codes, constancy = self._fixate(frame, fine, centre, fine_step)
        slip, scatter = self._readout.read(codes)
        if math.hypot(*slip) > LONG_SLIP and scatter < VAGUE:
            centre = centre + slip * fine_step
            codes, constancy = self._fixate(frame, fine, centre, fine_step)
        return centre, codes, constancy

    def _fixate(
        self, frame: np.ndarray, before: np.ndarray, centre: np.ndarray, step: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The codes of the tremor's two views of `centre`, and the better constancy."""
        after = np.concatenate([retinal_image(frame, centre + offset * step, step) for offset in TREMOR])
        codes = self._coder.codes(before, after, STACKED)
        return codes, self._corrected(before, after, STACKED, codes)[1]

    def _align(self, before: np.ndarray, after: np.ndarray, guesses: np.ndarray) -> tuple[np.ndarray, float]:
        """Where `before`'s corner lies in `after`, and its constancy there, from whole-pixel `guesses` (n, 2)."""
        return self._corrected(before, after, guesses, self._coder.codes(before, after, guesses))

    def _corrected(
        self, before: np.ndarray, after: np.ndarray, guesses: np.ndarray, codes: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The most constant of the `guesses`, each moved by what its code says."""
        corners = guesses + self._readout.read_each(codes[:, None])[:, :2]
        constancy = likeness(before, _cut(after, corners, *before.shape))
        best = constancy.argmax()
        return corners[best], float(constancy[best])


@kernel()
def _cut(image: np.ndarray, corners: np.ndarray, height: int, width: int) -> np.ndarray:
    """The parts of `image` of this size at the pixels nearest to `corners` (n, 2), blank beyond its edges."""
    parts = np.zeros((len(corners), height, width), np.float32)
    for part in range(len(corners)):
        left, top = round(corners[part, 0]), round(corners[part, 1])
        for y in range(max(-top, 0), min(height, image.shape[0] - top)):
            source, target = image[top + y, max(left, 0) : max(left + width, 0)], parts[part, y, max(-left, 0) :]
            for x in range(len(source)):
                target[x] = source[x]
    return parts
