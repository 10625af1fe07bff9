"""What a camera on a pan-tilt head sees of a photo all around it, with flat cards in front."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from pursuit_nodes.frames import as_bgr
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.sim.head import head_rotation

PHOTO_SPAN_RAD = math.radians(120)  # the width that an ordinary photo covers; it is mirrored beyond
CELL_PX = 8  # between the rays that are traced; the rest are interpolated


@dataclass(frozen=True)
class Card:
    """A BGR picture that faces the head from the direction `pan`, `tilt` and is `width` wide, all in rad."""

    picture: np.ndarray
    pan: float
    tilt: float
    width: float


class Panorama:
    """`photo` is equirectangular if it is twice as wide as high. `camera` is a pinhole.

    A `rotation` takes the optical frame to the world, as `head_rotation` gives it.
    """

    def __init__(self, photo: np.ndarray, camera: Camera) -> None:
        self.photo, self.camera = as_bgr(photo), camera.pinhole()
        height, width = photo.shape[:2]
        all_round = width == 2 * height
        self._pixels_per_rad = width / (math.tau if all_round else PHOTO_SPAN_RAD)
        self._border = cv2.BORDER_WRAP if all_round else cv2.BORDER_REFLECT
        # One cell more on each side, because resizing does not extrapolate.
        columns, rows = (
            np.arange(-1, side / CELL_PX + 1) * CELL_PX + (CELL_PX - 1) / 2 for side in (camera.width, camera.height)
        )
        grid = np.stack(np.meshgrid(columns, rows), axis=-1)
        self._rays = self.camera.rays(grid).reshape(len(rows), len(columns), 3)

    def view(self, rotation: np.ndarray, cards: Iterable[Card] = ()) -> np.ndarray:
        """BGR uint8. Later cards cover earlier ones."""
        heading = math.atan2(rotation[1, 2], rotation[0, 2])
        ahead, left, up = np.moveaxis(self._rays @ rotation.T, -1, 0)
        pan = heading + np.angle((ahead + 1j * left) * np.exp(-1j * heading))
        angles = np.dstack([-pan, np.arctan2(-up, np.hypot(ahead, left))])
        coarse = angles * self._pixels_per_rad + (np.array(self.photo.shape[1::-1]) - 1) / 2
        source = cv2.resize(coarse.astype(np.float32), None, fx=CELL_PX, fy=CELL_PX)
        source = source[CELL_PX : CELL_PX + self.camera.height, CELL_PX : CELL_PX + self.camera.width]
        image = cv2.remap(self.photo, source, None, cv2.INTER_LINEAR, borderMode=self._border)
        for card in cards:
            self._draw(card, rotation, image)
        return image

    def box(self, rotation: np.ndarray, card: Card) -> tuple[float, float, float, float] | None:
        """x, y, w, h around the card, which may reach past the image; None if it is not wholly ahead."""
        height, width = card.picture.shape[:2]
        corners = np.array([[x - 0.5, y - 0.5, 1] for x in (0, width) for y in (0, height)])
        seen = corners @ self._homography(rotation, card).T
        if seen[:, 2].min() < 0.1:
            return None
        pixels = seen[:, :2] / seen[:, 2:] + 0.5
        (x, y), (right, bottom) = pixels.min(axis=0).tolist(), pixels.max(axis=0).tolist()
        return x, y, right - x, bottom - y

    def _homography(self, rotation: np.ndarray, card: Card) -> np.ndarray:
        height, width = card.picture.shape[:2]
        lens = Camera.from_field_of_view(width, height, math.degrees(card.width))
        return self.camera.matrix @ rotation.T @ head_rotation(card.pan, card.tilt) @ np.linalg.inv(lens.matrix)

    def _draw(self, card: Card, rotation: np.ndarray, image: np.ndarray) -> None:
        box = self.box(rotation, card)
        if box is None:
            return
        x, y = max(int(box[0]) - 1, 0), max(int(box[1]) - 1, 0)
        region = image[y : max(int(box[1] + box[3]) + 2, 0), x : max(int(box[0] + box[2]) + 2, 0)]
        if region.size:
            warp = np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]]) @ self._homography(rotation, card)
            patch = cv2.warpPerspective(cv2.cvtColor(card.picture, cv2.COLOR_BGR2BGRA), warp, region.shape[1::-1])
            region[:] = np.minimum(patch[..., :3] + region * (1 - patch[..., 3:] / 255), 255)
