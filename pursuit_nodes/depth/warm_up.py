"""Makes the first and third stages load or compile their kernels now, and not on their first frames."""

import cv2
import numpy as np

from pursuit_nodes.depth.motion_energy import MotionEnergy
from pursuit_nodes.depth.plane_sweep.network import Prediction
from pursuit_nodes.depth.plane_sweep.packets import RawDepth, Viewpoint
from pursuit_nodes.depth.plane_sweep.tunings import tuning_of
from pursuit_nodes.depth.settings import EnergySettings, SmootherSettings
from pursuit_nodes.depth.smoother import MrfSmoother
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import rigid

CAMERA = Camera.from_field_of_view(160, 120, 70)


def warm_up_motion_energy(settings: EnergySettings) -> None:
    """Runs three frames of a slide past a wall."""
    noise = np.random.default_rng(0).integers(0, 256, (CAMERA.height // 4, CAMERA.width // 3), np.uint8)
    wall = cv2.resize(noise, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    stage = MotionEnergy(CAMERA, settings)
    for index in range(3):
        stage.update(wall[:, 3 * index :][:, : CAMERA.width], index / 10, rigid(np.eye(3), (index / 10, 0, 0)))


def warm_up_smoother(settings: SmootherSettings) -> None:
    if settings.preset == "default":
        stage, shape = MrfSmoother(settings), (CAMERA.height, CAMERA.width)
        picture = np.random.default_rng(0).integers(0, 128, shape, np.uint8)
        changed = picture + np.uint8(127) * (np.arange(CAMERA.width) < 4)
        prediction = np.ones((len(Prediction._fields), *shape), np.float32)
        prediction[0] = tuning_of(np.linspace(0.5, 2, CAMERA.height))[:, None]  # level ground
        for each in (picture, changed):  # the second is fused with the first, and holds something new
            view = Viewpoint(CAMERA, None, np.eye(4), epoch=0, metric=True, scene_inverse_depth=1.0, picture=each)
            stage.update(RawDepth(0.0, view, prediction, prediction[0, ::2, ::2]))
