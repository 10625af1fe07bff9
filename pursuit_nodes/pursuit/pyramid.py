"""Motion beyond the RBMs' two pixels: they null the slip from coarse to fine, for the scene and for the target."""

from itertools import product

import cv2
import numpy as np

from pursuit_nodes.boltzmann.rbm import GatedRbm
from pursuit_nodes.frames import as_grey
from pursuit_nodes.pursuit.rbms import REACH, GazeRbm, motion_code
from pursuit_nodes.pursuit.retina import (
    FIELD,
    PATCH,
    glimpse,
    positive_contrast,
    retinal_constancy,
    retinal_image,
    windows,
)

SPACING = 2 * REACH + 1  # between guesses whose reaches just tile the plane
MARGIN = SPACING + REACH
AROUND = np.array(sorted(product((-SPACING, 0, SPACING), repeat=2), key=lambda guess: np.hypot(*guess)))
GOOD_CONSTANCY = 0.55  # no other guess is tried above this
FAIR_CONSTANCY = 0.25  # unrelated views reach about this by chance
FINEST_STEP = 0.6  # magnifying further shows no more detail
SCENE_PIXELS = 140 * 84
LEAST_TEXTURE = 0.08  # share of a window that must have contrast


def target_steps(size: np.ndarray) -> np.ndarray:
    """(2 levels, x and y): the target fills one receptive field, then all nine."""
    return np.maximum(size / [[FIELD], [PATCH]], FINEST_STEP)


def target_retina(frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.array([retinal_image(frame, centre, step) for step in target_steps(size)], np.uint8)


def likeness(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Retinal constancy of (h, w) with each of (n, h, w), its selectivity set so that chance scores 0."""
    lit = float(before.mean())
    if lit < LEAST_TEXTURE / 4:
        return np.zeros(len(after))
    return retinal_constancy(before.ravel(), after.reshape(len(after), -1), 1 / (2 * lit * (1 - lit)))


class Pyramid:
    def __init__(self, encoder: GatedRbm, gaze: GazeRbm) -> None:
        self._encoder, self._gaze = encoder, gaze
        self.forget_scene()

    def forget_scene(self) -> None:
        self._scene: list[np.ndarray] = []
        self._scene_shift = np.zeros(2)

    def camera_shift(self, frame: np.ndarray) -> np.ndarray:
        """How far the scene as a whole moved since the last call, in frame pixels."""
        height, width = frame.shape[:2]
        step = (width * height / SCENE_PIXELS) ** 0.5
        columns, rows = (max(2, round(side / step / FIELD)) * FIELD for side in (width, height))
        fine = as_grey(glimpse(frame, np.array([width, height]) / 2, step, (columns, rows)))
        before, self._scene = self._scene, [positive_contrast(cv2.pyrDown(fine)), positive_contrast(fine)]
        if not before or before[1].shape != fine.shape:
            return np.zeros(2)
        expected = np.rint(self._scene_shift / 2).astype(int)
        coarse, constancy = self._align(_whole_fields(before[0]), _moved(self._scene[0], expected, MARGIN))
        whole = 2 * (expected + coarse) if constancy > FAIR_CONSTANCY else np.zeros(2, int)
        fields_before, fields_after = windows(before[1]), windows(_moved(self._scene[1], whole, 0))
        textured = fields_before.mean(1) > LEAST_TEXTURE
        self._scene_shift = np.zeros(2)
        if textured.any() and constancy > FAIR_CONSTANCY:
            slips = self._gaze.fine_shift(self._encoder.hidden(fields_after[textured], fields_before[textured]))
            self._scene_shift = whole + np.median(slips, axis=0)
        return self._scene_shift * step

    def follow(
        self, frame: np.ndarray, retina: np.ndarray, expected: np.ndarray, size: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Find `retina` near `expected`: the centre by the coarse level, the fine level's code there, the constancy."""
        coarse_step, fine_step = target_steps(size)
        coarse, fine = retina.astype(np.float32)
        field = coarse[FIELD:-FIELD, FIELD:-FIELD]
        shift, constancy = self._align(field, retinal_image(frame, expected, coarse_step, FIELD + 2 * MARGIN))
        centre = expected + shift * coarse_step
        return centre, motion_code(self._encoder, fine, retinal_image(frame, centre, fine_step)), constancy

    def _align(self, before: np.ndarray, surround: np.ndarray) -> tuple[np.ndarray, float]:
        """The whole shift of `before` within `surround`, which starts MARGIN earlier, and its constancy."""
        height, width = before.shape

        def views(shifts: np.ndarray) -> np.ndarray:
            return np.array([surround[y : y + height, x : x + width] for x, y in (shifts + MARGIN).tolist()])

        for guesses in (AROUND[:1], AROUND):
            shifts = guesses + self._gaze.shift(motion_code(self._encoder, before, views(guesses)))
            constancy = likeness(before, views(shifts))
            if constancy.max() > GOOD_CONSTANCY:
                break
        return shifts[constancy.argmax()], float(constancy.max())


def _whole_fields(image: np.ndarray) -> np.ndarray:
    return image[: image.shape[0] // FIELD * FIELD, : image.shape[1] // FIELD * FIELD]


def _moved(image: np.ndarray, shift: np.ndarray, margin: int) -> np.ndarray:
    """The image with a whole `shift` undone and a margin added; zero where it shows nothing."""
    warp = np.array([[1.0, 0, margin - shift[0]], [0, 1, margin - shift[1]]])
    size = (image.shape[1] + 2 * margin, image.shape[0] + 2 * margin)
    return cv2.warpAffine(image, warp, size, flags=cv2.INTER_NEAREST)
