"""Lighting and camera augmentations. Images are (episodes, views, 3, side, side), from 0 to 1."""

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate

from pursuit_nodes.training.appearance.draws import Draws


def smooth_noise(draw: Draws, views: int, cells: int, side: int) -> Tensor:
    """(episodes, views, 1, side, side), changing over `cells` steps a side."""
    return interpolate(draw.normal(1, views, cells, cells), side, mode="bilinear")[:, :, None]


def relight(images: Tensor, draw: Draws) -> Tensor:
    """Cast shadows with sharp or soft edges, then exposure, white balance and haze."""
    views, side = images.shape[1], images.shape[-1]
    shadow = (smooth_noise(draw, views, 4, side) * draw.log_uniform(1, 40, views, 1, 1, 1)).sigmoid()
    light = 1 - shadow * draw.uniform(0.1, 0.75, views, 1, 1, 1) * draw.chance(0.25, views, 1, 1, 1)
    gain = draw.factor(0.3, 1, 1, 1, 1) * draw.factor(0.07, 1, 3, 1, 1)
    gain = gain * draw.factor(0.12, views, 1, 1, 1) * draw.factor(0.03, views, 3, 1, 1)
    haze = draw.uniform(0, 1, 1, 1, 1, 1) ** 3 * 0.6
    return torch.addcmul(haze * draw.uniform(0.1, 0.8, 1, 1, 1, 1), images * light, gain * (1 - haze))


def degrade(images: Tensor, draw: Draws) -> Tensor:
    """Noise, then defocus or few pixels, motion blur, sharpening, smeared or missing colour, and a tone curve."""
    views, side = images.shape[1], images.shape[-1]
    distance = torch.where(
        draw.chance(0.15, views, 1, 1, 1), draw.uniform(0, 1, views, 1, 1, 1), draw.uniform(0, 1, 1, 1, 1, 1)
    )
    blur = (0.3 + 2.3 * distance**2.6) * draw.factor(0.25, views, 1, 1, 1)
    noise = draw.normal(draw.log_uniform(0.002, 0.02, 1, 1, 1, 1) * (1 + 1.5 * blur), views, 1, side, side)
    spectrum = torch.fft.rfft2(images.clamp(0, 1) + noise)
    across = torch.fft.rfftfreq(side, device=draw.device)
    down = torch.fft.fftfreq(side, device=draw.device)[:, None]
    falloff = 2 * torch.pi**2 * (across.square() + down.square()) * blur.square()
    smear = draw.normal(6, views, 1, 1, 1, 2) * draw.chance(0.15, views, 1, 1, 1, 1)
    lens = (-falloff).exp() * torch.sinc(across * smear[..., 0] + down * smear[..., 1])
    sharpening = 1 + draw.uniform(0, 1, 1, 1, 1, 1) ** 2 * falloff.clamp(max=2)
    colour = draw.uniform(0.4, 1.3, 1, 1, 1, 1) * draw.chance(0.88, 1, 1, 1, 1)
    colour = colour * (-falloff * draw.uniform(0, 4, 1, 1, 1, 1)).exp()
    grey = spectrum.mean(2, True)
    images = torch.fft.irfft2(grey * (lens * (sharpening - colour)) + spectrum * (lens * colour))
    return images.clamp(1e-3, 1) ** draw.factor(0.2, 1, 1, 1, 1)


def repeat_edges(images: Tensor, grid: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """As a glimpse past the frame's edge looks, for a frame from `low` to `high` (episodes, views, 2)."""
    inside = grid.clamp(low.flatten(0, 1)[:, None, None], high.flatten(0, 1)[:, None, None])
    return grid_sample(images.flatten(0, 1), inside, "nearest", "border", align_corners=False).view_as(images)
