"""Flaws of real cameras and odometry that the renderer leaves out, so that the DBN learns their errors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.flow import flow_along, flow_lines, places_along
from pursuit_nodes.geometry.poses import between, inverse, rigid, turned
from pursuit_nodes.sim.paths import log_uniform


@dataclass(frozen=True)
class RenderedFrame:
    """A grey picture and its truth, all (h, w): float32 inverse depth (0 for sky) and uint8 flags."""

    grey: np.ndarray
    inverse_depth: np.ndarray
    flags: np.ndarray
    pose: np.ndarray


def mirrored(frames: list[RenderedFrame], axis: int) -> list[RenderedFrame]:
    """The flight in a mirror: upside down for axis 0, left for right for axis 1. The camera must be centred."""
    mirror = np.diag([-1.0, 1, 1, 1] if axis else [1.0, -1, 1, 1])
    flip = partial(cv2.flip, flipCode=axis)
    return [RenderedFrame(flip(f.grey), flip(f.inverse_depth), flip(f.flags), mirror @ f.pose @ mirror) for f in frames]


def distorted(frames: list[RenderedFrame], camera: Camera, rng: np.random.Generator) -> Iterator[RenderedFrame]:
    """Through a rolling shutter, and a lens that is not quite as calibrated."""
    y, x = np.indices((camera.height, camera.width), np.float32)
    right, down = x - camera.cx, y - camera.cy
    swell = float(rng.normal(0, 0.008)) + float(rng.normal(0, 0.008)) * (right**2 + down**2) / camera.cx**2
    delay = rng.uniform(0, 0.7) * (rng.random() < 0.6) * down / camera.height
    for index, frame in enumerate(frames):
        other, sign = (frames[index - 1], 1) if index else (frames[1], -1)
        lines = flow_lines(camera, inverse(other.pose) @ frame.pose)
        flow = np.clip(flow_along(lines, cv2.blur(frame.inverse_depth, (9, 9))), -10, 10)
        places = np.stack([x + swell * right, y + swell * down]) + sign * delay * flow
        truth, flags = (_sampled(a, places, cv2.INTER_NEAREST) for a in (frame.inverse_depth, frame.flags))
        yield RenderedFrame(_sampled(frame.grey, places, cv2.INTER_CUBIC), truth, flags, frame.pose)


def with_plain_floor(frames: list[RenderedFrame], camera: Camera, rng: np.random.Generator) -> Iterator[RenderedFrame]:
    """With the ground at z = 0 painted over, so that only what stands on it tells where it is."""
    rays = camera.rays(np.dstack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)))).astype(np.float32)
    window, paint = (int(rng.integers(25, 90)),) * 2, rng.uniform(-30, 90)
    for frame in frames:
        rise = (rays @ frame.pose[2, :3].astype(np.float32)).reshape(frame.grey.shape)
        floor = np.abs(rise + float(frame.pose[2, 3]) * frame.inverse_depth) < 0.03 * frame.inverse_depth
        cover = floor.astype(np.float32)
        shade = cv2.blur(cover * frame.grey, window) / (cv2.blur(cover, window) + 1e-4) + paint
        bare = frame.grey + cv2.GaussianBlur(cover, (3, 3), 0.6) * (shade - frame.grey)
        yield replace(frame, grey=_as_levels(bare + 0.6 * rng.standard_normal(bare.shape, np.float32)))


def with_plain_walls(frames: list[RenderedFrame], camera: Camera, rng: np.random.Generator) -> Iterator[RenderedFrame]:
    """With faint texture wiped off (a guided filter), and a sheen that moves as if it lay far behind the surface."""
    window, faint = (int(rng.integers(7, 30)),) * 2, log_uniform(rng, 2, 14)
    blotches = cv2.resize(rng.standard_normal((12, 12), np.float32), (384, 384), interpolation=cv2.INTER_CUBIC)
    blotches = blotches * (7 * rng.random() ** 2)
    zoom = log_uniform(rng, 0.2, 0.9)
    sheen_inverse_depth = float(np.median(frames[0].inverse_depth)) * rng.uniform(0, 0.7)
    noise = log_uniform(rng, 0.1, 1.5)
    for frame in frames:
        grey = frame.grey.astype(np.float32)
        mean = cv2.blur(grey, window)
        variance = np.maximum(cv2.blur(grey * grey, window) - mean * mean, 0)
        kept = cv2.blur(variance**2 / (variance**2 + faint**4), window)
        lines = flow_lines(camera, inverse(frames[len(frames) // 2].pose) @ frame.pose, sheen_inverse_depth)
        places = zoom * places_along(lines, np.ones_like(grey))
        sheen = _sampled(blotches, places, cv2.INTER_LINEAR, cv2.BORDER_REFLECT)
        plain = mean + kept * (grey - mean) + sheen + noise * rng.standard_normal(grey.shape, np.float32)
        yield replace(frame, grey=_as_levels(plain))


def tone_mapped(frames: list[RenderedFrame], rng: np.random.Generator) -> Iterator[RenderedFrame]:
    """With another tone curve, and by chance a noise filter, sharpening, marks on the lens and a dark border."""
    curve = np.linspace(0, 1, 256) ** log_uniform(rng, 0.6, 1.8)
    middle = np.median(frames[0].grey) / 255
    curve = (curve - curve[round(255 * middle)]) * log_uniform(rng, 0.5, 2.5) + rng.uniform(0.2, 0.75)
    table = np.clip(255 * curve, 0, 255).astype(np.float32)
    shape = frames[0].grey.shape
    marks = cv2.resize(rng.standard_normal((12, 16), np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC)
    marks = (marks + 0.3 * rng.standard_normal(shape, np.float32)) * 2 * rng.random() ** 3
    denoise = rng.uniform(3, 12) * (rng.random() < 0.4)
    sharpen = rng.uniform(0, 1) * (rng.random() < 0.4)
    border = int(rng.integers(1, 4)) * (rng.random() < 0.1)
    for frame in frames:
        grey = cv2.bilateralFilter(frame.grey, 5, denoise, 3) if denoise else frame.grey
        levels = cv2.LUT(grey, table) + marks
        levels += sharpen * (levels - cv2.blur(levels, (3, 3)))
        levels[:, :border] = levels[:border] = 0
        yield replace(frame, grey=_as_levels(levels))


def glitched(frames: list[RenderedFrame], rng: np.random.Generator) -> list[RenderedFrame]:
    """With a band of some frames torn sideways or snowed over, as by a poor video link."""
    result = list(frames)
    for index in rng.choice(len(frames), 3, replace=False):
        grey = frames[index].grey.copy()
        top = rng.integers(len(grey) - 4)
        band = grey[top : top + rng.integers(4, len(grey))]
        if rng.random() < 0.4:
            band[:] = _as_levels(rng.normal(band, rng.uniform(10, 100)))
        else:
            band[:] = np.roll(band, rng.integers(-50, 50), 1)
        result[index] = replace(frames[index], grey=grey)
    return result


def noisy_odometry(frames: list[RenderedFrame], rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The poses as an odometer would give them: late or early, jittering and drifting."""
    poses = [frame.pose for frame in frames]
    stride = np.linalg.norm(poses[-1][:3, 3] - poses[0][:3, 3]) / len(poses)
    severity = rng.random() ** 2
    lag, drift = rng.normal(0, 0.3) * severity, np.eye(4)
    for index, pose in enumerate(poses):
        late = between(pose, poses[index - 1], lag) if index else between(pose, poses[1], -lag)
        drift = drift @ rigid(turned(rng.normal(0, 0.001, 3) * severity), rng.normal(0, 0.03, 3) * severity * stride)
        yield late @ drift @ rigid(turned(rng.normal(0, 0.002, 3) * severity))


def _as_levels(values: np.ndarray) -> np.ndarray:
    return np.clip(values + 0.5, 0, 255).astype(np.uint8)


def _sampled(image: np.ndarray, places: np.ndarray, how: int, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    x, y = places.astype(np.float32)
    return cv2.remap(image, x, y, how, borderMode=border)
