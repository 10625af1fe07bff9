"""Motion beyond the RBMs' two pixels: they null the slip from coarse to fine, for the scene and for the target."""

import math
from itertools import product

import cv2
import numpy as np

from pursuit_nodes.boltzmann.rbm import GatedRbm
from pursuit_nodes.tracking.boxes import bounds_of
from pursuit_nodes.tracking.catch_up.sparse_coder import SparseCoder
from pursuit_nodes.tracking.rbms import REACH, VAGUE, GazeRbm, PopulationReadout
from pursuit_nodes.tracking.retina import FIELD, PATCH, normalised_constancy, overview, positive_contrast, retinal_image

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


def target_steps(size: np.ndarray) -> np.ndarray:
    """(2 levels, x and y): the target fills one receptive field, then all nine."""
    return np.maximum(size / [[FIELD], [PATCH]], FINEST_STEP)


def target_retina(frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.array([retinal_image(frame, centre, step) for step in target_steps(size)], np.uint8)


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
        corners = guesses + self._readout.shifts(codes)
        scores = [normalised_constancy(before, _crop(after, round(x), round(y), before)) for x, y in corners.tolist()]
        return corners[scores.index(max(scores))], max(scores)


def _crop(image: np.ndarray, left: int, top: int, like: np.ndarray) -> np.ndarray:
    """The part of `image` with this corner and the shape of `like`, zero beyond the image's edges."""
    inside = image[max(top, 0) : max(top + like.shape[0], 0), max(left, 0) : max(left + like.shape[1], 0)]
    if inside.shape == like.shape:
        return inside
    part = np.zeros(like.shape, np.float32)
    part[max(-top, 0) :, max(-left, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    return part
