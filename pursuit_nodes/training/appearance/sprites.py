"""Ray-casts each figure in several poses, into small cut-out pictures."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn.functional import avg_pool2d, grid_sample, interpolate, normalize

from pursuit_nodes.training.appearance.backdrops import TILE_PX, cut
from pursuit_nodes.training.appearance.draws import Draws
from pursuit_nodes.training.appearance.figures import DARK, LIGHT, MAX_PARTS, Figure, Part

POSES = 8  # of each figure, in the order of its animation
SPRITE_PX = 48
RENDER_PX = 72
FIGURES_AT_ONCE = 256
CROWD_PITCHES_PX = (20, 32, 40, 64)  # from one figure to the next, in each layer of a crowd
CROWDED_TILE_SHARE = 0.3


@dataclass(frozen=True)
class Sprites:
    """`pixels` (figures, POSES, 4, side, side): premultiplied BGR and alpha, stretched so that the figure's box
    fills the square. `aspects` (figures, POSES): that box's true width over height."""

    pixels: Tensor
    aspects: Tensor


def pixel_centres(side: int, device: torch.device) -> Tensor:
    """(side, side, 2): x and y, from -1 to 1 between the picture's edges."""
    axis = (torch.arange(side, device=device) + 0.5) * (2 / side) - 1
    return torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1)


def render_sprites(figures: Sequence[Figure], atlas: Tensor) -> Sprites:
    groups = [_render(figures[at : at + FIGURES_AT_ONCE], atlas) for at in range(0, len(figures), FIGURES_AT_ONCE)]
    return Sprites(*(torch.cat(column) for column in zip(*groups, strict=True)))


def crowded(atlas: Tensor, sprites: Sprites) -> Tensor:
    """The mosaic with figures strewn over some tiles, since real scenery is full of things that could be targets."""
    tiles = atlas.shape[-1] // TILE_PX
    by_tile = Draws(atlas.device, (1, 1, tiles, tiles))
    density = by_tile.uniform(0, 0.6) * by_tile.chance(CROWDED_TILE_SHARE)
    for side in CROWD_PITCHES_PX:
        across = atlas.shape[-1] // side
        draw = Draws(atlas.device, (across**2,))
        chosen = draw.integer(0, len(sprites.pixels)), draw.integer(0, POSES)
        aspect = sprites.aspects[chosen]
        size = torch.stack([aspect, 1 / aspect], -1).clamp(max=1)[:, None, None] * draw.uniform(0.6, 1, 1, 1, 1)
        grid = (pixel_centres(side, atlas.device) + (1 - size) * draw.uniform(-1, 1, 1, 1, 2)) / size
        layer = grid_sample(sprites.pixels[chosen].float(), grid, align_corners=False)
        layer *= draw.chance(interpolate(density, across).flatten())[:, None, None, None]
        layer = layer.unflatten(0, (across, across)).permute(2, 0, 3, 1, 4).reshape(4, *atlas.shape[1:])
        atlas = torch.addcmul(layer[:3], atlas, 1 - layer[3:])
    return atlas


def _render(figures: Sequence[Figure], atlas: Tensor) -> tuple[Tensor, Tensor]:
    draw = Draws(atlas.device, (len(figures),))
    padded = [figure.parts + figure.parts[:1] * (MAX_PARTS - len(figure.parts)) for figure in figures]
    parts = {
        field.name: atlas.new_tensor(np.array([[getattr(part, field.name) for part in row] for row in padded], float))
        for field in fields(Part)
    }
    used = atlas.new_tensor([len(figure.parts) for figure in figures])[:, None] > torch.arange(MAX_PARTS).to(atlas)
    rotations, centres = _pose(parts, atlas.new_tensor([figure.tumble for figure in figures]), draw)
    axes = rotations * parts["half"][:, None, :, None]
    extent = torch.minimum(axes.abs().sum(-1), (axes * parts["shape"][:, None, :, None]).norm(dim=-1))
    unused = ~used[:, None, :, None]
    low = (centres - extent).masked_fill(unused, torch.inf).amin(2)[..., None, None, :2]
    high = (centres + extent).masked_fill(unused, -torch.inf).amax(2)[..., None, None, :2]
    rays = (high + low) / 2 - (high - low) / 2 * pixel_centres(RENDER_PX, atlas.device)
    nearest, normals, points, hit = _cast(rays, rotations, centres, parts, used)
    colours = _shade(normals, points, parts["paint"].long().gather(1, nearest.flatten(1)).view_as(nearest), atlas, draw)
    pixels, shares = _crop_to_figure(torch.cat([colours * hit, hit], 1))
    sizes = (high - low).view(-1, POSES, 2) * shares.view(-1, POSES, 2)
    return pixels.half().unflatten(0, (-1, POSES)), (sizes[..., 0] / sizes[..., 1]).clamp(1 / 6, 6)


def _rotation(angles: Tensor) -> Tensor:
    """(..., 3) about x, y and z, to matrices that turn about y first, then x, then z."""
    matrices = Rotation.from_euler("yxz", angles.view(-1, 3)[:, [1, 0, 2]].cpu().numpy()).as_matrix()
    return angles.new_tensor(matrices).view(*angles.shape, 3)


def _pose(parts: dict[str, Tensor], tumble: Tensor, draw: Draws) -> tuple[Tensor, Tensor]:
    """Each part's rotation (n, POSES, parts, 3, 3) and centre, seen by a camera that looks along -z."""
    time = torch.arange(POSES, device=draw.device)[:, None] - POSES / 2
    pitch = draw.uniform(0, 1).square() * 1.5
    start = torch.stack([pitch, draw.uniform(-np.pi, np.pi), draw.normal(2 * tumble)], -1)
    rates = torch.stack([0.06 + 0.25 * tumble, 0.3 + 0.1 * pitch, 0.4 * tumble], -1) * draw.normal(1, 3)
    view = _rotation(start[:, None] + time * rates[:, None] * draw.uniform(0.1, 1.3, 1, 1))
    gait = draw.uniform(0, 6, 1, 1) + time * draw.uniform(0.5, 1.5, 1, 1) + parts["phase"][:, None]
    bends = _rotation(parts["rest"][:, None] + parts["swing"][:, None] * gait.sin()[..., None])
    rotations = view[:, :, None].repeat(1, 1, MAX_PARTS, 1, 1)
    joints, every = rotations.new_zeros(rotations.shape[:-1]), torch.arange(len(rotations), device=draw.device)
    for part in range(MAX_PARTS):
        parent = parts["parent"][:, part].long()
        above = rotations[every, :, parent]
        joints[:, :, part] = joints[every, :, parent] + (above * parts["joint"][:, None, part, None]).sum(-1)
        rotations[:, :, part] = above @ bends[:, :, part]
    return rotations, joints + (rotations * parts["centre"][:, None, :, None]).sum(-1)


def _cast(
    rays: Tensor, rotations: Tensor, centres: Tensor, parts: dict[str, Tensor], used: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For parallel rays (n, POSES, h, w, 2): the nearest part, its normal, the point on it, and whether any is hit."""
    depth = torch.full_like(rays[..., :1], torch.inf)
    nearest, normals, points = torch.zeros_like(depth, dtype=torch.long), depth.new_zeros(3), depth.new_zeros(3)
    for part in range(int(used.sum(1).max())):
        half, radii = (parts[name][:, part, None, None, None] for name in ("half", "shape"))
        inverse = rotations[:, :, part, None, None] / half[..., None, :]
        x, y, z = inverse.unbind(-2)
        centre = centres[:, :, part, None, None]
        origin = (rays[..., :1] - centre[..., :1]) * x + (rays[..., 1:] - centre[..., 1:2]) * y - centre[..., 2:] * z
        ahead = torch.where(z.abs() < 1e-6, 1e-6, -z)
        faces = (-ahead.sign() - origin) / ahead
        block_in, block_out = faces.amax(-1, True), (faces + 2 / ahead.abs()).amin(-1, True)
        scaled, pace = origin / radii, (ahead / radii).square().sum(-1, True)
        middle = -(scaled * ahead / radii).sum(-1, True) / pace
        chord = (middle.square() - (scaled.square().sum(-1, True) - 1) / pace).clamp(min=0).sqrt()
        enter, leave = torch.maximum(block_in, middle - chord), torch.minimum(block_out, middle + chord)
        wins = (enter < leave) & (enter < depth) & used[:, part, None, None, None, None]
        point = origin + enter * ahead
        outward = torch.where(enter > block_in, point / radii.square(), (faces == block_in) * point)
        normal = torch.stack([(outward * axis).sum(-1) for axis in (x, y, z)], -1)
        depth, nearest = torch.where(wins, enter, depth), nearest.masked_fill(wins, part)
        normals, points = torch.where(wins, normal, normals), torch.where(wins, point * half + part, points)
    return nearest[..., 0], normalize(normals, dim=-1), points, depth.isfinite().view(-1, 1, RENDER_PX, RENDER_PX)


def _shade(normals: Tensor, points: Tensor, paints: Tensor, atlas: Tensor, draw: Draws) -> Tensor:
    """Colours (n * POSES, 3, h, w): paint, photo texture and stripes under a light that varies between poses."""
    saturation = torch.where(draw.chance(0.55, 5, 1), 0.08, 0.65)
    palette = draw.uniform(0.02, 1, 5, 1) ** 1.2 * draw.factor(saturation, 5, 3)
    palette[:, DARK], palette[:, LIGHT] = draw.uniform(0.02, 0.2, 1), draw.uniform(0.6, 1, 1)
    palette = torch.lerp(palette, palette[:, :1], 0.85 * draw.chance(0.15, 1, 1)).clamp(max=1)
    every = torch.arange(len(paints), device=draw.device)[:, None, None, None]
    along = torch.stack([points[..., 0] + 0.8 * points[..., 2], 0.6 * points[..., 2] - points[..., 1]], -1)
    texture = cut(atlas, draw.uniform(-1, 1, 1, 1, 2), along.flatten(1, 2) * draw.log_uniform(8, 50, 1, 1, 1))
    texture = texture.permute(0, 2, 3, 1).reshape(normals.shape)
    printed = (draw.uniform(0, 1, 5, 1) * draw.uniform(0, 1.4, 1, 1)).clamp(max=1)
    albedo = torch.lerp(palette[every, paints], texture, printed[every, paints])
    stripes = (points * draw.normal(12, 1, 1, 1, 3)).sum(-1, True).sin() > draw.uniform(0, 0.9, 1, 1, 1, 1)
    albedo = torch.where(stripes & draw.chance(0.12, 5, 1)[every, paints], palette[every, (paints + 2) % 5], albedo)
    sun = draw.normal(0.7, 1, 1, 1, 3) + draw.normal(0.25, POSES, 1, 1, 3) + normals.new_tensor([0, 0.8, 0.6])
    facing = (normals * normalize(sun, dim=-1)).sum(-1, True).clamp(min=0)
    light = 1 + draw.uniform(0.1, 0.9, 1, 1, 1, 1) * (1.6 * facing - 1)
    gloss = draw.uniform(0, 1, 1, 1, 1, 1) ** 3 * 0.6 * facing**24
    return (albedo * light + gloss).clamp(0, 1).flatten(0, 1).permute(0, 3, 1, 2)


def _crop_to_figure(pixels: Tensor) -> tuple[Tensor, Tensor]:
    """The pictures cut to their opaque part, and that part's share of the width and height."""
    filled = torch.stack([pixels[:, 3].amax(1), pixels[:, 3].amax(2)], 1)
    low, high = filled.argmax(-1) / RENDER_PX, 1 - filled.flip(-1).argmax(-1) / RENDER_PX
    grid = (low + high - 1)[:, None, None] + (high - low)[:, None, None] * pixel_centres(2 * SPRITE_PX, pixels.device)
    return avg_pool2d(grid_sample(pixels, grid, padding_mode="border", align_corners=False), 2), high - low
