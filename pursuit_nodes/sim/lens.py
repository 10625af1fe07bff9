"""What a real camera does to the light: blur, vignetting, exposure, noise and compression."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from pursuit_nodes.sim.paths import Sway, log_uniform

MAX_SMEAR_TAPS = 7


@dataclass(frozen=True)
class Lens:
    """The defaults change nothing."""

    shutter: float = 0.0  # seconds
    defocus: float = 0.0  # standard deviation in pixels
    vignette: float = 0.0  # share of the light lost in the corners
    gain: float = 1.0
    flicker: Sway = field(default_factory=lambda: Sway(*np.zeros((3, 1, 1))))  # of the gain's logarithm
    noise: float = 0.0  # standard deviation in grey levels
    jpeg_quality: int = 0  # 0 for no compression
    monochrome: bool = False

    @classmethod
    def random(cls, rng: np.random.Generator, fps: float) -> "Lens":
        return cls(
            shutter=min(log_uniform(rng, 0.001, 0.03), 0.9 / fps),
            defocus=1.1 * rng.uniform(0, 1) ** 2,
            vignette=0.5 * rng.uniform(0, 1) ** 2,
            gain=log_uniform(rng, 0.7, 1.3),
            flicker=Sway.random(rng, [0.35 * rng.uniform(0, 1) ** 2], 0.2, 2),
            noise=log_uniform(rng, 0.4, 5),
            jpeg_quality=int(rng.integers(40, 96)) if rng.random() < 0.5 else 0,
            monochrome=rng.random() < 0.1,
        )

    def develop(self, light: np.ndarray, t: float, rng: np.random.Generator) -> np.ndarray:
        """Float32 BGR light (h, w, 3), where 1 is white, to the uint8 picture taken at time `t`."""
        height, width = light.shape[:2]
        if self.defocus:
            light = cv2.GaussianBlur(light, (0, 0), self.defocus)
        y, x = np.linspace(-1, 1, height, dtype=np.float32)[:, None], np.linspace(-1, 1, width, dtype=np.float32)
        gain = float(255 * self.gain * np.exp(self.flicker(t)[0])) * (1 - self.vignette / 2 * (x * x + y * y))
        levels = light * cv2.cvtColor(gain, cv2.COLOR_GRAY2BGR)
        if self.noise:
            levels += cv2.cvtColor(self.noise * rng.standard_normal((height, width), np.float32), cv2.COLOR_GRAY2BGR)
        image = cv2.convertScaleAbs(np.maximum(levels, 0))
        if self.monochrome:
            image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        if self.jpeg_quality:
            packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])[1]
            image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
        return image


def smeared(light: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Motion blur: the mean along each pixel's `flow` (2, h, w) while the shutter is open, centred on the pixel."""
    taps = min(int(np.abs(flow[:, ::8, ::8]).max() + 1.5), MAX_SMEAR_TAPS)
    if taps < 2:
        return light
    rows, columns = np.indices(light.shape[:2], np.float32)
    total = np.zeros_like(light)
    for tap in range(taps):
        x, y = ((tap + 0.5) / taps - 0.5) * flow
        total += cv2.remap(light, columns + x, rows + y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return total / taps
