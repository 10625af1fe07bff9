"""Motion beyond the RBMs' two pixels: they null the slip from coarse to fine, for the scene and for the target."""

from itertools import product

import cv2
import numpy as np

from pursuit_nodes.boltzmann.rbm import GatedRbm
from pursuit_nodes.pursuit.boxes import bounds_of
from pursuit_nodes.pursuit.rbms import REACH, GazeRbm, PopulationReadout, motion_code
from pursuit_nodes.pursuit.retina import (
    FIELD,
    PATCH,
    overview,
    positive_contrast,
    retinal_constancy,
    retinal_image,
)

SPACING = 2 * REACH + 1  # between guesses whose reaches just tile the plane
MARGIN = SPACING + REACH
AROUND = np.array(sorted(product((-SPACING, 0, SPACING), repeat=2), key=lambda guess: np.hypot(guess[0], guess[1])))
GOOD_CONSTANCY = 0.45  # wider guesses are tried only below this
CLEARLY_BETTER = 0.15
FAIR_CONSTANCY = 0.3  # unrelated views reach about this by chance
FINEST_STEP = 0.6  # magnifying further shows no more detail
SCENE_FIELDS = 36
# The read-out leans toward whole pixels; between two views half a pixel apart, the leanings cancel.
TREMOR = (-0.25, 0.25)
LEAST_TEXTURE = 0.02  # share of a view that must have contrast


def target_steps(size: np.ndarray) -> np.ndarray:
    """(2 levels, x and y): the target fills one receptive field, then all nine."""
    return np.maximum(size / [[FIELD], [PATCH]], FINEST_STEP)


def target_retina(frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.array([retinal_image(frame, centre, step) for step in target_steps(size)], np.uint8)


def likeness(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Retinal constancy of (h, w) with each of (n, h, w), its selectivity set so that chance scores 0."""
    lit = float(before.mean())
    if lit < LEAST_TEXTURE:
        return np.zeros(len(after))
    return retinal_constancy(before.ravel(), after.reshape(len(after), -1), 1 / (2 * lit * (1 - lit)))


class Pyramid:
    def __init__(self, encoder: GatedRbm, gaze: GazeRbm) -> None:
        self._encoder, self._gaze, self._readout = encoder, gaze, PopulationReadout(gaze)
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
            guess, _ = self._align(_whole_fields(coarse_before), coarse, AROUND + np.rint(self._scene_shift / 2))
            shift, constancy = self._align(before[1], self._scene[1], np.rint([2 * guess]))
        self._scene_shift = shift if constancy > FAIR_CONSTANCY else np.zeros(2)
        return self._scene_shift * bounds / (fields * FIELD)

    def follow(
        self, frame: np.ndarray, retina: np.ndarray, expected: np.ndarray, size: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Find `retina` near `expected`: its centre by the coarse level, the fine codes there, and its constancy."""
        coarse_step, fine_step = target_steps(size)
        coarse, fine = retina.astype(np.float32)
        field, surround = (
            coarse[FIELD:-FIELD, FIELD:-FIELD],
            retinal_image(frame, expected, coarse_step, FIELD + 2 * MARGIN),
        )
        shift, constancy = self._align(field, surround, np.full((1, 2), MARGIN))
        if constancy < GOOD_CONSTANCY:
            far_shift, far_constancy = self._align(field, surround, AROUND + MARGIN)
            if far_constancy > constancy + CLEARLY_BETTER:
                shift, constancy = far_shift, far_constancy
        centre = expected + (shift - MARGIN) * coarse_step
        after = np.array([retinal_image(frame, centre + offset * fine_step, fine_step) for offset in TREMOR])
        return centre, motion_code(self._encoder, fine, after), constancy

    def _align(self, before: np.ndarray, after: np.ndarray, guesses: np.ndarray) -> tuple[np.ndarray, float]:
        """Where `before`'s corner lies in `after`, and its constancy there: the best of the corrected `guesses`."""
        guesses = guesses.astype(int)
        codes = motion_code(self._encoder, before, _cut(after, guesses, before.shape))
        constancy = likeness(before, _cut(after, guesses + self._gaze.shift(codes), before.shape))
        best = constancy.argmax()
        return guesses[best] + self._readout.read(codes[best, None])[0], float(constancy[best])


def _whole_fields(image: np.ndarray) -> np.ndarray:
    return image[: image.shape[0] // FIELD * FIELD, : image.shape[1] // FIELD * FIELD]


def _cut(image: np.ndarray, corners: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The parts of `image` of this `shape` at `corners` (n, 2), blank beyond its edges."""
    parts = np.zeros((len(corners), *shape), np.float32)
    for part, (x, y) in zip(parts, corners.tolist(), strict=True):
        seen = image[max(y, 0) : max(y + shape[0], 0), max(x, 0) : max(x + shape[1], 0)]
        part[max(-y, 0) :, max(-x, 0) :][: seen.shape[0], : seen.shape[1]] = seen
    return parts
