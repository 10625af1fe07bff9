"""Flaws of real cameras and odometry that the renderer leaves out, so that the DBN learns when to doubt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pursuit_nodes.depth.sweep import flow_lines
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import between, inverse, rigid, turned
from pursuit_nodes.sim.paths import log_uniform


@dataclass(frozen=True)
class Shot:
    """A grey picture and its truth, all (h, w): float32 inverse depth (0 for sky) and uint8 flags."""

    grey: np.ndarray
    inverse_depth: np.ndarray
    flags: np.ndarray
    pose: np.ndarray


def mirrored(shots: Sequence[Shot], axis: int) -> list[Shot]:
    """The flight in a mirror: upside down for axis 0, left for right for axis 1. The camera must be centred."""
    mirror = np.diag([-1.0, 1, 1, 1] if axis else [1.0, -1, 1, 1])
    return [
        Shot(*(cv2.flip(a, axis) for a in (shot.grey, shot.inverse_depth, shot.flags)), mirror @ shot.pose @ mirror)
        for shot in shots
    ]


def bent(shots: Sequence[Shot], camera: Camera, rng: np.random.Generator) -> list[Shot]:
    """Through a rolling shutter, and a lens that is not quite as calibrated."""
    y, x = np.indices((camera.height, camera.width), np.float32)
    right, down = x - camera.cx, y - camera.cy
    swell = float(rng.normal(0, 0.008)) + float(rng.normal(0, 0.008)) * (right**2 + down**2) / camera.cx**2
    delay = rng.uniform(0, 0.7) * (rng.random() < 0.6) * down / camera.height
    result = []
    for index, shot in enumerate(shots):
        other, sign = (shots[index - 1], 1) if index else (shots[1], -1)
        lines = flow_lines(camera, inverse(other.pose) @ shot.pose, 1.0)
        nearness = cv2.blur(shot.inverse_depth, (9, 9))
        u, v, w = (a * x + b * y + c + d * nearness for a, b, c, d in lines)
        flow = np.clip(np.stack([u, v]) / np.maximum(w, 0.2) - np.stack([x, y]), -10, 10)
        maps = (np.stack([x + swell * right, y + swell * down]) + sign * delay * flow).astype(np.float32)
        pairs = (shot.grey, cv2.INTER_CUBIC), (shot.inverse_depth, cv2.INTER_NEAREST), (shot.flags, cv2.INTER_NEAREST)
        result.append(Shot(*(cv2.remap(a, *maps, how, borderMode=cv2.BORDER_REPLICATE) for a, how in pairs), shot.pose))
    return result


def regraded(shots: Sequence[Shot], rng: np.random.Generator) -> list[Shot]:
    """With another tone curve, and by chance a noise filter, sharpening, marks on the lens and a dark border."""
    curve = np.linspace(0, 1, 256) ** log_uniform(rng, 0.6, 1.8)
    middle = np.median(shots[0].grey) / 255
    curve = (curve - curve[round(255 * middle)]) * log_uniform(rng, 0.5, 2.5) + rng.uniform(0.2, 0.75)
    table = np.clip(255 * curve, 0, 255).astype(np.float32)
    shape = shots[0].grey.shape
    marks = cv2.resize(rng.standard_normal((12, 16), np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC)
    marks = (marks + 0.3 * rng.standard_normal(shape, np.float32)) * 2 * rng.random() ** 3
    denoise = rng.uniform(3, 12) * (rng.random() < 0.4)
    sharpen = rng.uniform(0, 1) * (rng.random() < 0.4)
    border = int(rng.integers(1, 4)) * (rng.random() < 0.1)
    result = []
    for shot in shots:
        grey = cv2.bilateralFilter(shot.grey, 5, denoise, 3) if denoise else shot.grey
        levels = cv2.LUT(grey, table) + marks
        levels += sharpen * (levels - cv2.blur(levels, (3, 3)))
        levels[:, :border] = levels[:border] = 0
        result.append(replace(shot, grey=np.clip(levels + 0.5, 0, 255).astype(np.uint8)))
    return result


def odometry(shots: Sequence[Shot], rng: np.random.Generator) -> list[np.ndarray]:
    """The poses as an odometer would give them: late or early, jittering and drifting."""
    poses = [shot.pose for shot in shots]
    stride = np.linalg.norm(poses[-1][:3, 3] - poses[0][:3, 3]) / len(poses)
    badness = rng.random() ** 2
    lag, drift = rng.normal(0, 0.3) * badness, np.eye(4)
    result = []
    for index, pose in enumerate(poses):
        late = between(pose, poses[index - 1], lag) if index else between(pose, poses[1], -lag)
        drift = drift @ rigid(turned(rng.normal(0, 0.001, 3) * badness), rng.normal(0, 0.03, 3) * badness * stride)
        result.append(late @ drift @ rigid(turned(rng.normal(0, 0.002, 3) * badness)))
    return result
