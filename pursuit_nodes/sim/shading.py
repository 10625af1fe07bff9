"""The colour of ray hits: filtered textures under sun, sky and haze."""

import math

import cv2
import numpy as np

from pursuit_nodes.kernels import kernel
from pursuit_nodes.sim.textures import TEXTURE_PX

MIP_LEVELS = TEXTURE_PX.bit_length()
LEVEL_STARTS = np.cumsum([0] + [(TEXTURE_PX >> level) ** 2 for level in range(MIP_LEVELS)])
MAX_TAPS = 4
STAIN_TEXTURE = 0  # every scene's first two textures
SHADOW_TEXTURE = 1
STAIN_TILES = 9.3  # stains span many tiles, which hides the repetition
SHADOW_TILE_M = 30.0

_compiled = kernel(fastmath=True, error_model="numpy")


def mip_chain(texture: np.ndarray) -> np.ndarray:
    """A texture and all its halvings as one row of uint8 BGR texels, (texels, 3)."""
    levels = [np.clip(texture, 0, 1)]
    while len(levels) < MIP_LEVELS:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return np.rint(255 * np.concatenate([level.reshape(-1, 3) for level in levels])).astype(np.uint8)


@_compiled
def _sample(atlas: np.ndarray, texture: int, u: float, v: float, width: float) -> tuple[float, float, float]:
    """Trilinear mean of a patch at (u, v). Lengths are in tiles."""
    mantissa, exponent = math.frexp(min(max(width * TEXTURE_PX, 1.0), TEXTURE_PX - 1.0))
    blue = green = red = 0.0
    for coarser in range(2 if width * TEXTURE_PX > 1 else 1):
        level = exponent - 1 + coarser
        share = (2 * mantissa - 1 if coarser else 2 - 2 * mantissa) / 255
        side = TEXTURE_PX >> level
        x, y = u * side - 0.5, v * side - 0.5
        column, row = math.floor(x), math.floor(y)
        for down in range(2):
            start = LEVEL_STARTS[level] + ((row + down) & (side - 1)) * side
            for right in range(2):
                texel = start + ((column + right) & (side - 1))
                weight = share * abs(1 - right - (x - column)) * abs(1 - down - (y - row))
                blue += weight * atlas[texture, texel, 0]
                green += weight * atlas[texture, texel, 1]
                red += weight * atlas[texture, texel, 2]
    return blue, green, red


@_compiled
def shade_surfaces(
    origins: np.ndarray,
    rays: np.ndarray,
    hits: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    faces: np.ndarray,
    vertices: np.ndarray,
    materials: np.ndarray,
    atlas: np.ndarray,
    sun: np.ndarray,
    ambient: float,
    spread: float,
) -> np.ndarray:
    """BGR (n, 3) where unit `rays` from `origins` (n, 3) meet a mesh; zero where they miss.

    `hits` holds each ray's face, distance, two barycentric weights and face normal. A row of `faces` is three
    vertices and a material; of `vertices`, a normal and a BGR tint; of `materials`, tiles a metre and the strength of
    stains and of shadows. `sun` points at the sun and is as long as it is strong. `spread` is a pixel's angle.
    Textures are projected along the axis nearest the face's normal, so meshes need no texture coordinates.
    """
    colours = np.zeros((len(rays), 3), np.float32)
    face_ids, distances, second, third, planes = hits
    blend = np.empty(6, np.float32)
    for i in range(len(rays)):
        face, reach = face_ids[i], distances[i]
        if face < 0:
            continue
        a, b, c, material = faces[face, 0], faces[face, 1], faces[face, 2], faces[face, 3]
        for k in range(6):
            blend[k] = (1 - second[i] - third[i]) * vertices[a, k] + second[i] * vertices[b, k]
            blend[k] += third[i] * vertices[c, k]
        dx, dy, dz, nx, ny, nz = rays[i, 0], rays[i, 1], rays[i, 2], planes[i, 0], planes[i, 1], planes[i, 2]
        x, y, z = origins[i, 0] + reach * dx, origins[i, 1] + reach * dy, origins[i, 2] + reach * dz
        if abs(nz) > max(abs(nx), abs(ny)):
            u, v, du, dv = x, y, dx, dy
        elif abs(nx) > abs(ny):
            u, v, du, dv = y, -z, dy, -dz
        else:
            u, v, du, dv = x, -z, dx, -dz

        # A slanted pixel covers a streak of texture, which a row of taps follows.
        slant = min(math.sqrt(nx * nx + ny * ny + nz * nz) / (abs(nx * dx + ny * dy + nz * dz) + 1e-20), 50.0)
        streak, taps, tiles = spread * reach * slant, min(int(slant + 0.3), MAX_TAPS), materials[material, 0]
        taps = max(taps, 1)
        blue = green = red = 0.0
        for tap in range(taps):
            step = streak * ((tap + 0.5) / taps - 0.5)
            texel = _sample(atlas, material, (u + step * du) * tiles, (v + step * dv) * tiles, streak / taps * tiles)
            blue, green, red = blue + texel[0], green + texel[1], red + texel[2]

        side = -1.0 if blend[0] * dx + blend[1] * dy + blend[2] * dz > 0 else 1.0
        direct = max(side * (blend[0] * sun[0] + blend[1] * sun[1] + blend[2] * sun[2]), 0.0)
        if direct > 0 and materials[material, 2] > 0:
            east, north = (x - 0.7 * z) / SHADOW_TILE_M, (y - 0.4 * z) / SHADOW_TILE_M
            shadow = _sample(atlas, SHADOW_TEXTURE, east, north, streak / SHADOW_TILE_M)[0]
            direct *= 1 - materials[material, 2] * shadow
        light = (ambient * (0.85 + 0.15 * side * blend[2]) + direct) / taps
        if materials[material, 1] > 0:
            coarse = tiles / STAIN_TILES
            stain = _sample(atlas, STAIN_TEXTURE, u * coarse, v * coarse, streak * coarse)[0]
            light *= 1 + materials[material, 1] * (2 * stain - 1)
        colours[i, 0], colours[i, 1] = blue * light * blend[3], green * light * blend[4]
        colours[i, 2] = red * light * blend[5]
    return colours


@_compiled
def add_air(
    colours: np.ndarray, rays: np.ndarray, distances: np.ndarray, sky: np.ndarray, atlas: np.ndarray, air: np.ndarray
) -> None:
    """Put haze before `colours` (n, 3), and sky where `distances` is negative.

    `sky` is the BGR of the horizon and of the zenith; `air`, the visibility in metres and the cloud cover.
    """
    for i in range(len(rays)):
        if distances[i] >= 0:
            haze = distances[i] / (distances[i] + air[0])
            for k in range(3):
                colours[i, k] += haze * (sky[0, k] - colours[i, k])
            continue
        up = max(rays[i, 2], 0.0)
        scale = 0.12 / (up + 0.2)
        density = _sample(atlas, STAIN_TEXTURE, rays[i, 0] * scale, rays[i, 1] * scale, 0.01 * scale)[0]
        cloud = min(max(3 * (density - 0.9 + 0.7 * air[1]), 0.0), 1.0) * min(8 * up, 1.0)
        for k in range(3):
            clear = sky[0, k] + math.sqrt(up) * (sky[1, k] - sky[0, k])
            colours[i, k] = clear + cloud * (1.25 - 0.45 * density - clear)
