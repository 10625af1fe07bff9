"""Motion beyond the RBMs' two pixels: they null the slip from coarse to fine, for the scene and for the target."""

import math
from itertools import product

import cv2
import numpy as np

from pursuit_nodes.boltzmann.rbm import GatedRbm
from pursuit_nodes.tracking.boxes import bounds_of
from pursuit_nodes.tracking.catch_up.readout import VAGUE_SIGMA_PX, PopulationReadout
from pursuit_nodes.tracking.catch_up.sparse_coder import SparseCoder
from pursuit_nodes.tracking.rbms import REACH_PX, GazeRbm
from pursuit_nodes.tracking.retina import (
    FIELD_PX,
    PATCH_PX,
    normalised_constancy,
    positive_contrast,
    retinal_image,
    thumbnail,
)

# Pixels are retinal ones, except in MIN_STEP_PX.
GUESS_SPACING_PX = 2 * REACH_PX + 1  # the guesses' reaches just tile the plane
GUESS_MARGIN_PX = GUESS_SPACING_PX + REACH_PX
GUESSES_PX = GUESS_SPACING_PX * np.array(sorted(product((-1.0, 0.0, 1.0), repeat=2), key=np.count_nonzero))
GOOD_CONSTANCY = 0.45  # wider guesses are tried only below this
MIN_CONSTANCY_GAIN = 0.15  # and taken only if they are this much better
FAIR_CONSTANCY = 0.3  # unrelated views reach about this by chance
MIN_STEP_PX = 0.6  # magnifying further shows no more detail
SCENE_FIELDS = 36  # receptive fields in the thumbnail of the whole frame
# The read-out is biased toward whole pixels; between two views half a pixel apart, the biases cancel.
TREMOR_PX = (-0.25, 0.25)
TREMOR_CORNERS_PX = np.array([(0.0, 0.0), (0.0, PATCH_PX)])  # of those views, stacked one above the other
LONG_SLIP_PX = 1.3  # the read-out underestimates longer slips, so they are read again


def target_steps(size: np.ndarray) -> np.ndarray:
    """Frame pixels to a retinal one, (2 levels, x and y): the target fills one receptive field, then all nine."""
    return np.maximum(size / [[FIELD_PX], [PATCH_PX]], MIN_STEP_PX)


def target_retina(frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.array([retinal_image(frame, centre, step) for step in target_steps(size)], np.uint8)


class Pyramid:
    def __init__(self, encoder: GatedRbm, gaze: GazeRbm) -> None:
        self._coder, self._readout = SparseCoder(encoder), PopulationReadout(gaze)
        self.forget_scene()

    def forget_scene(self) -> None:
        self._scene: tuple[np.ndarray, np.ndarray] | None = None  # the last thumbnail, and its contrast
        self._scene_shift = np.zeros(2)

    def camera_shift(self, frame: np.ndarray) -> np.ndarray:
        """How far the scene as a whole moved since the last call, in frame pixels."""
        bounds = bounds_of(frame)
        fields = np.maximum(2, np.rint(bounds * (SCENE_FIELDS / bounds.prod()) ** 0.5))
        grey = thumbnail(frame, int(fields[0]) * FIELD_PX, int(fields[1]) * FIELD_PX)
        before, self._scene = self._scene, (grey, positive_contrast(grey))
        if before is None:
            return np.zeros(2)
        shift, constancy = self._align(before[1], self._scene[1], np.rint([self._scene_shift]))
        if constancy < GOOD_CONSTANCY:
            coarse_before, coarse = (positive_contrast(cv2.pyrDown(image)) for image in (before[0], grey))
            guess, _ = self._align(coarse_before, coarse, GUESSES_PX + np.rint(self._scene_shift / 2))
            shift, constancy = self._align(before[1], self._scene[1], np.rint([2 * guess]))
        self._scene_shift = shift if constancy > FAIR_CONSTANCY else np.zeros(2)
        return self._scene_shift * bounds / (fields * FIELD_PX)

    def follow(
        self, frame: np.ndarray, retina: np.ndarray, expected: np.ndarray, size: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Find `retina` near `expected`: a centre within a pixel or two, and the fine codes and constancy there."""
        coarse_step, fine_step = target_steps(size)
        field, fine = retina[0, FIELD_PX:-FIELD_PX, FIELD_PX:-FIELD_PX].astype(np.float32), retina[1].astype(np.float32)
        surround = retinal_image(frame, expected, coarse_step, FIELD_PX + 2 * GUESS_MARGIN_PX)
        shift, constancy = self._align(field, surround, GUESSES_PX[:1] + GUESS_MARGIN_PX)
        if constancy < GOOD_CONSTANCY:
            far_shift, far_constancy = self._align(field, surround, GUESSES_PX + GUESS_MARGIN_PX)
            if far_constancy > constancy + MIN_CONSTANCY_GAIN:
                shift, constancy = far_shift, far_constancy
        centre = expected + (shift - GUESS_MARGIN_PX) * coarse_step
        codes, constancy = self._fixate(frame, fine, centre, fine_step)
        slip, sigma = self._readout.read(codes)
        if math.hypot(*slip) > LONG_SLIP_PX and sigma < VAGUE_SIGMA_PX:
            centre = centre + slip * fine_step
            codes, constancy = self._fixate(frame, fine, centre, fine_step)
        return centre, codes, constancy

    def _fixate(
        self, frame: np.ndarray, before: np.ndarray, centre: np.ndarray, step: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The codes of the tremor's two views of `centre`, and the better constancy."""
        after = np.concatenate([retinal_image(frame, centre + offset * step, step) for offset in TREMOR_PX])
        codes = self._coder.codes(before, after, TREMOR_CORNERS_PX)
        return codes, self._corrected(before, after, TREMOR_CORNERS_PX, codes)[1]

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
