"""Training episodes: three views of a target (initial template, recent template, now) among distractors.

Tensors are (episodes, views, ...). Positions run from -1 to 1 across a view; a box is centre x, y, width, height.
Nothing here waits for the device, so a whole step can be replayed as one CUDA graph.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, grid_sample

from pursuit_nodes.tracking.catch_up.appearance import CLICK_BOX_RADII, VIEW_CELLS, VIEW_PX, VIEW_SIZES
from pursuit_nodes.training.appearance.backdrops import cut
from pursuit_nodes.training.appearance.camera_effects import degrade, relight, repeat_edges, smooth_noise
from pursuit_nodes.training.appearance.draws import Draws
from pursuit_nodes.training.appearance.sprites import POSES, Sprites, pixel_centres

INITIAL, RECENT, NOW = range(3)
VIEWS = 3
TARGET_SIZE_RADII = 2 / VIEW_SIZES
DISTRACTORS_BEHIND = 4


@dataclass(frozen=True)
class Episodes:
    images: Tensor  # (n, 3 views, VIEW_PX, VIEW_PX, 3), BGR from 0 to 255
    boxes: Tensor  # (n, 3 views, 4); the recent one is as inexact as a tracker's
    present: Tensor  # (n,) from 0 to 1: enough of the target shows now
    mask: Tensor  # (n, VIEW_CELLS, VIEW_CELLS): its visible share of each cell now


class EpisodeMaker:
    def __init__(self, atlas: Tensor, sprites: Sprites, count: int) -> None:
        self._atlas, self._sprites = atlas, sprites
        self._draw = Draws(atlas.device, (count,))
        self._grid = pixel_centres(VIEW_PX, atlas.device)
        self._view = torch.arange(VIEWS, device=atlas.device)[:, None]

    def make(self) -> Episodes:
        draw = self._draw
        kind = draw.uniform(0, 1, 1, 1)
        # Not every target is a whole figure in a box: some are a patch of scenery, a part, or just a click.
        scenery, part, click = kind < 0.09, (kind > 0.09) & (kind < 0.13), kind > 0.95
        centre, scale = self._framing(click)
        figure, pose = draw.integer(0, len(self._sprites.pixels), 1), self._poses(part | scenery)
        flips = draw.chance(self._by_view(0.15, 0.04, 0.0), VIEWS, 1) & draw.chance(0.7, VIEWS, 3) & ~(part | scenery)
        flips = flips ^ draw.chance(0.05, 1, 3)
        tint, shape = self._tint(), self._shape(figure, pose)
        size = scale * torch.where(scenery, shape.sqrt(), torch.where(flips[..., :1], shape.flip(-1), shape))
        gone = ~click & draw.chance(self._by_view(0.0, 0.05, 0.18), VIEWS, 1)

        images = self._background(centre, scale, scenery, gone)
        for _ in range(DISTRACTORS_BEHIND):
            images = _over(images, self._distractor(figure, pose, tint, centre, scale, 0.55, 1.5))
        target = self._target(_flipped(self._sprite(figure, pose, tint), flips), centre, size, part, images)
        target = target * (~gone & ~scenery)[..., None, None]
        images = _over(self._with_shadow(images, figure, pose, centre, size, ~gone & ~scenery), target)
        in_box = ((self._grid - centre[:, :, None, None]).abs() < size[:, :, None, None] / 2).all(-1)[:, :, None]
        whole = torch.where((scenery & ~gone)[..., None, None], 1.0, target[:, :, 3:])[:, NOW] * in_box[:, NOW]
        visible = whole
        front = self._distractor(figure, pose, tint, centre, scale, 0.3, 0.7)
        for layer in (front, self._occluder(centre, scale)):
            images, visible = _over(images, layer), visible * (1 - layer[:, NOW, 3:])
        images = 255 * self._frame_edges(degrade(relight(images, draw), draw), centre, size)

        share = visible.sum((1, 2, 3)) / (whole.sum((1, 2, 3)) + 1)
        mask = avg_pool2d(visible, VIEW_PX // VIEW_CELLS)[:, 0]
        images, boxes = self._as_templates(images, torch.cat([centre, size], -1), click, mask)
        return Episodes(images.movedim(2, -1).contiguous(), boxes, ((share - 0.15) / 0.35).clamp(0, 1), mask)

    def _by_view(self, initial: float | Tensor, recent: float | Tensor, now: float | Tensor) -> Tensor:
        return initial * (self._view == INITIAL) + recent * (self._view == RECENT) + now * (self._view == NOW)

    def _framing(self, click: Tensor) -> tuple[Tensor, Tensor]:
        """The target's centre (n, views, 2) and the root of its area (n, views, 1)."""
        draw = self._draw
        centre = draw.normal(self._by_view(0.04, 0.1, 0.15), VIEWS, 2)
        off_centre = (self._view == NOW) & draw.chance(0.55, 1, 1) & ~click
        centre = torch.where(off_centre, draw.uniform(-0.8, 0.8, VIEWS, 2), centre)
        sigma = self._by_view(0.04, 0.1, torch.where(click | draw.chance(0.15, 1, 1), 0.4, 0.17))
        return centre, TARGET_SIZE_RADII * draw.factor(sigma, VIEWS, 1).clamp(0.45, 2.2)

    def _poses(self, rigid: Tensor) -> Tensor:
        draw = self._draw
        now = draw.integer(0, POSES, 1, 1)
        recent_step = torch.where(draw.chance(0.7, 1, 1), draw.integer(-1, 2, 1, 1), draw.integer(-4, 5, 1, 1))
        moved = self._by_view(draw.integer(0, POSES, 1, 1) - now, recent_step, 0) * ~rigid
        return (now + moved).clamp(0, POSES - 1)[..., 0]

    def _shape(self, figure: Tensor, pose: Tensor) -> Tensor:
        """Width and height (n, views, 2) of unit area."""
        stretch = self._draw.factor(0.08, 1) * self._draw.factor(0.025, VIEWS)
        width = self._sprites.aspects[figure, pose].sqrt() * stretch
        return torch.stack([width, 1 / width], -1)

    def _tint(self) -> Tensor:
        """A colour matrix (n, 1, 3, 3)."""
        draw = self._draw
        mix = torch.eye(3, device=draw.device) + draw.normal(0.3, 1, 3, 3) * draw.chance(0.5, 1, 1, 1)
        return (mix + (1 - mix.sum(-1, True)) / 3) * 1.15 * draw.factor(0.25, 1, 1, 1) * draw.factor(0.12, 1, 3, 1)

    def _sprite(self, figure: Tensor, pose: Tensor, tint: Tensor) -> Tensor:
        pixels = self._sprites.pixels[figure, pose].float()
        change = self._by_view(1.6, 0.8, 0.8) * self._draw.factor(0.5, 1, 1)
        light = self._draw.factor(0.13 * change, VIEWS, 1) * self._draw.factor(0.025 * change, VIEWS, 3)
        colours = ((light[..., None] * tint) @ pixels[:, :, :3].flatten(3)).unflatten(3, pixels.shape[3:])
        # Glints, folds and the shade of things nearby change a real surface unevenly.
        unevenness = self._draw.uniform(0, 1, 1, 1, 1, 1) ** 2 * 0.45
        colours = colours * (unevenness * smooth_noise(self._draw, VIEWS, 6, pixels.shape[-1])).exp()
        return torch.cat([colours.clamp(min=0).minimum(pixels[:, :, 3:]), pixels[:, :, 3:]], 2)

    def _place(self, sprite: Tensor, centre: Tensor, size: Tensor, shear: Tensor | None = None) -> Tensor:
        grid = torch.addcmul((-2 * centre / size)[:, :, None, None], self._grid, (2 / size)[:, :, None, None])
        if shear is not None:
            grid[..., 0] += shear[..., None] * (grid[..., 1] - 1)
        return grid_sample(sprite.flatten(0, 1), grid.flatten(0, 1), align_corners=False).unflatten(0, (-1, VIEWS))

    def _target(self, sprite: Tensor, centre: Tensor, size: Tensor, part: Tensor, behind: Tensor) -> Tensor:
        """The figure in its box, which is drawn as loosely or tightly in each view; some are camouflaged."""
        draw = self._draw
        surroundings = behind[:, NOW:].mean((3, 4), True) * sprite[:, :, 3:]
        sprite[:, :, :3] = sprite[:, :, :3].lerp(surroundings, 0.6 * draw.uniform(0, 1, 1, 1, 1, 1) ** 5)
        fill = torch.where(part, draw.uniform(1.1, 2.2, 1, 2), 0.97 * draw.factor(0.06, 1, 1) * draw.factor(0.05, 1, 2))
        offset = (fill - 1).abs() * draw.uniform(-0.4, 0.4, 1, 2)
        return self._place(sprite, centre + offset * size, size * fill)

    def _with_shadow(
        self, images: Tensor, figure: Tensor, pose: Tensor, centre: Tensor, size: Tensor, there: Tensor
    ) -> Tensor:
        """The target's shadow on the ground, or its bright wake, which are no part of its box."""
        draw = self._draw
        length = draw.normal(0.5, 1, 1) + 0.2
        length = length + 0.1 * length.sign()
        extent = torch.cat([size[..., :1], size[..., 1:] * length], -1)
        foot = torch.cat([size[..., :1] * draw.normal(0.1, 1, 1), size[..., 1:] * (0.45 - length / 2)], -1)
        outline = self._sprites.pixels[figure, pose, 3:].float()
        strength = draw.uniform(0.2, 0.8, 1, 1) * draw.chance(0.45, 1, 1) * draw.chance(0.85, VIEWS, 1) * there
        shadow = self._place(outline * strength[..., None, None], centre + foot, extent, draw.normal(0.7, 1, 1))
        return images.lerp(draw.chance(0.15, 1, 1, 1, 1).float(), shadow)

    def _distractor(
        self, figure: Tensor, pose: Tensor, tint: Tensor, centre: Tensor, scale: Tensor, chance: float, sigma: float
    ) -> Tensor:
        """Any figure, one of the target's kind, the target's figure in other colours, or an exact copy."""
        draw, figures = self._draw, len(self._sprites.pixels)
        kind = draw.uniform(0, 1, 1)
        other = torch.where(kind < 0.4, draw.integer(0, figures, 1), (figure + draw.integer(1, 30, 1)) % figures)
        other = torch.where(kind > 0.88, figure, other)
        pose = (pose + draw.integer(2, POSES - 1, 1)) % POSES
        sprite = self._sprite(other, pose, torch.where((kind > 0.97)[..., None, None], tint, self._tint()))
        there = draw.chance(chance, 1, 1) & draw.chance(self._by_view(0.6, 0.85, 1.0), VIEWS, 1)
        place = draw.normal(sigma, 1, 2) + draw.normal(self._by_view(1.5, 0.3, 0.0), VIEWS, 2)
        clearance = self._by_view(0.9, 0.6, 0.3)  # a template is seldom occluded
        place = place * (1 + clearance / place.norm(dim=-1, keepdim=True).clamp(min=1e-3))
        size = scale * self._shape(other, pose) * draw.factor(torch.where(kind < 0.4, 0.5, 0.18)[..., None], 1, 1)
        return self._place(sprite * there[..., None, None], centre + place * scale, size)

    def _scene_points(self, centre: Tensor, scale: Tensor, drift: Tensor, angle: Tensor) -> Tensor:
        """(n, views, side, side, 2): where each pixel lies from the target, in target sizes, turned and moved."""
        across = torch.cat([angle.cos(), angle.sin()], -1) / scale
        down = torch.cat([-angle.sin(), angle.cos()], -1) / scale
        origin = drift - centre[..., :1] * across - centre[..., 1:] * down
        rows = origin[:, :, None, None] + self._grid[:, :1, 1:] * down[:, :, None, None]
        return rows + self._grid[:1, :, :1] * across[:, :, None, None]

    def _texture(self, points: Tensor, elsewhere: Tensor) -> Tensor:
        """The mosaic at `points`, from one place for all views but those marked `elsewhere`."""
        draw = self._draw
        origin = torch.where(elsewhere, draw.uniform(-1, 1, VIEWS, 2), draw.uniform(-1, 1, 1, 2))
        offsets = points * (draw.uniform(0.25, 1.7, 1, 1, 1, 1) * VIEW_PX / VIEW_SIZES)
        return cut(self._atlas, origin.flatten(0, 1)[:, None, None], offsets.flatten(0, 1)).unflatten(0, (-1, VIEWS))

    def _background(self, centre: Tensor, scale: Tensor, scenery: Tensor, gone: Tensor) -> Tensor:
        draw = self._draw
        speed = draw.log_uniform(0.03, 1.2, 1, 1) * self._by_view(3.0, 1.0, 0.0) * ~scenery
        angle = draw.normal(torch.where(draw.chance(0.6, 1, 1), 0.05, 2), 1, 1)
        angle = angle + draw.normal(self._by_view(0.12, 0.03, 0.0), VIEWS, 1)
        elsewhere = torch.where(scenery, gone, draw.chance(self._by_view(0.6, 0.2, 0.0), VIEWS, 1))
        return self._texture(self._scene_points(centre, scale, draw.normal(speed, VIEWS, 2), angle), elsewhere)

    def _occluder(self, centre: Tensor, scale: Tensor) -> Tensor:
        """A pole, a wall or foliage before the target."""
        draw = self._draw
        drift = draw.normal(0.5, 1, 2) + draw.normal(self._by_view(1.5, 0.7, 0.0), VIEWS, 2)
        angle = draw.normal(0.7, 1, 1).expand(-1, VIEWS, -1)
        points = self._scene_points(centre, scale, drift, angle)
        width = draw.log_uniform(0.03, 0.8, 1, 1, 1, 1) * self._by_view(0.2, 0.4, 1.0)[..., None, None]
        bar = (width - points[:, :, None, :, :, 0].abs()) * (VIEW_PX / VIEW_SIZES) + 0.5
        leaves = smooth_noise(draw, VIEWS, 40, VIEW_PX) + 0.7 * smooth_noise(draw, VIEWS, 6, VIEW_PX)
        leaves = 3 * (leaves - draw.uniform(0, 0.9, 1, 1, 1, 1))
        there = draw.chance(0.35, 1, 1) & draw.chance(self._by_view(0.25, 0.5, 1.0), VIEWS, 1)
        alpha = torch.where(draw.chance(0.35, 1, 1, 1, 1), leaves, bar).clamp(0, 1) * there[..., None, None]
        return torch.cat([self._texture(points, ~there) * alpha, alpha], 2)

    def _frame_edges(self, images: Tensor, centre: Tensor, size: Tensor) -> Tensor:
        draw = self._draw
        room = size[..., None] * draw.uniform(0.3, 2, 1, 2, 2) * draw.factor(0.15, VIEWS, 2, 2)
        room = room + 9 * (draw.chance(0.88, 1, 2, 2) | draw.chance(self._by_view(0.6, 0.1, 0.0), VIEWS, 1)[..., None])
        return repeat_edges(images, self._grid, centre - room[..., 0], centre + room[..., 1])

    def _as_templates(self, images: Tensor, boxes: Tensor, click: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Jitter the recent box. At times there is only the initial template, or only a click on the present view."""
        draw = self._draw
        error = (self._view == RECENT) * draw.log_uniform(0.4, 3.2, 1, 1)
        centre = boxes[..., :2] + boxes[..., 2:] * draw.normal(0.07 * error, VIEWS, 2)
        size = boxes[..., 2:] * draw.factor(0.1 * error, VIEWS, 1) * draw.factor(0.08 * error, VIEWS, 2)
        boxes = torch.cat([centre, size], -1)
        source = torch.where((self._view == RECENT) & draw.chance(0.12, 1, 1), INITIAL, self._view)
        source = torch.where(click, NOW, source)[..., 0]
        every = torch.arange(len(source), device=draw.device)[:, None]
        cell = (mask * draw.uniform(0.3, 1, VIEW_CELLS, VIEW_CELLS)).flatten(1).argmax(1)
        jitter = draw.uniform(-1 / VIEW_CELLS, 1 / VIEW_CELLS, 2)
        point = pixel_centres(VIEW_CELLS, draw.device).flatten(0, 1)[cell] + jitter
        clicked = torch.cat([point, torch.full_like(point, CLICK_BOX_RADII)], -1)[:, None]
        return images[every, source], torch.where(click & (self._view != NOW), clicked, boxes[every, source])


def _flipped(sprite: Tensor, flips: Tensor) -> Tensor:
    """Transposed, mirrored and upended where `flips` (n, views, 3) says so."""
    transposed, mirrored, upended = flips[..., None, None, None].unbind(2)
    sprite = torch.where(transposed, sprite.transpose(3, 4), sprite)
    sprite = torch.where(mirrored, sprite.flip(4), sprite)
    return torch.where(upended, sprite.flip(3), sprite)


def _over(images: Tensor, layer: Tensor) -> Tensor:
    return torch.addcmul(layer[:, :, :3], images, 1 - layer[:, :, 3:])
