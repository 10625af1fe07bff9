"""Random jointed figures made of rounded blocks: walkers, vehicles, animals, flyers and shapeless things.

Axes: x forward, y up, z sideways. The unit does not matter, since each view is cropped to its figure.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

MAX_PARTS = 14
# A part is a block cut by an ellipsoid with these radii, in units of the block's half sizes.
BALL, ROUNDED, BLOCK, LIMB, WHEEL = (1, 1, 1), (1.35, 1.35, 1.35), (2, 2, 2), (1.05, 1.7, 1.05), (1, 1, 9)
MAIN, SECOND, THIRD, DARK, LIGHT = range(5)  # places in a figure's palette

Triple = tuple[float, float, float] | np.ndarray
ZERO = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Part:
    """Hangs from `joint` of the earlier part `parent`, turned by `rest + swing * sin(gait + phase)` (rad, x, y, z)."""

    half: Triple
    shape: Triple = ROUNDED
    paint: int = MAIN
    joint: Triple = ZERO
    centre: Triple = ZERO
    parent: int = 0
    rest: Triple = ZERO
    swing: Triple = ZERO
    phase: float = 0.0


@dataclass
class Figure:
    """`tumble` is how freely it turns off the upright, from 0 to 1."""

    tumble: float
    parts: list[Part] = field(default_factory=list)

    def add(self, *values: object, **named: object) -> int:
        self.parts.append(Part(*values, **named))  # type: ignore[arg-type]
        return len(self.parts) - 1


def walker(rng: np.random.Generator) -> Figure:
    figure, stout, stride = Figure(rng.choice([0.04, 0.3], p=[0.8, 0.2])), rng.uniform(0.9, 1.5), rng.uniform(0.1, 0.8)
    riding, crouch = rng.random() < 0.25, rng.uniform(0, 1.2) * (rng.random() < 0.3)
    figure.add((0.11 * stout, 0.32, 0.17 * stout), centre=(0, 0.27, 0), rest=(0, 0, -0.6 * crouch))
    figure.add((0.1, 0.13, 0.09), BALL, THIRD, (0.02, 0.7, 0))
    figure.add((0.11, 0.09, 0.1), BALL, rng.choice([DARK, DARK, SECOND, LIGHT]), (-0.01, 0.76, 0))
    sleeve, sock, spread = rng.choice([MAIN, THIRD]), rng.choice([SECOND, SECOND, THIRD]), rng.exponential(0.3)
    for side, phase in ((-1, 0.0), (1, np.pi)):
        arm, leg = (0.045 * stout, 0.18, 0.045 * stout), (0.075 * stout, 0.25, 0.075 * stout)
        raised, swing = (-side * spread, 0, crouch), (spread, 0, stride)
        upper = figure.add(arm, LIMB, MAIN, (0, 0.52, side * 0.2 * stout), (0, -0.14, 0), 0, raised, swing, phase)
        figure.add(arm, LIMB, sleeve, (0, -0.3, 0), (0, -0.14, 0), upper, (0, 0, rng.uniform(0, 1.3)))
        hip, bent = (0, 0, side * 0.09), (-0.08 * side, 0, 1.5 * crouch)
        thigh = figure.add(leg, LIMB, SECOND, hip, (0, -0.21, 0), 0, bent, (0, 0, stride), phase + np.pi)
        knee, shin = (0, 0, -stride / 2 - crouch), (0.055 * stout, 0.25, 0.055 * stout)
        figure.add(shin, LIMB, sock, (0, -0.44, 0), (0, -0.21, 0), thigh, knee, (0, 0, stride / 2), phase + 1.5)
    if riding:
        level = (0, 0, 0.6 * crouch)
        frame = figure.add(
            (0.55, *rng.uniform(0.04, 0.22, 2)), paint=rng.integers(5), centre=(0.1, -0.3, 0), rest=level
        )
        for along in (-0.45, 0.65):
            figure.add((0.3, 0.3, 0.05), WHEEL, DARK, (along, -0.55, 0), parent=frame)
    elif rng.random() < 0.3:
        figure.add(rng.uniform(0.06, 0.2, 3), paint=rng.integers(5), joint=(-0.16, rng.uniform(-0.2, 0.4), 0))
    return figure


def vehicle(rng: np.random.Generator) -> Figure:
    figure, wide, high = Figure(0.04), rng.uniform(0.28, 0.48), rng.uniform(0.13, 0.22)
    figure.add((1, high, wide), np.full(3, rng.uniform(1.2, 1.7)))
    cabin, tall = rng.uniform(0.25, 0.95), rng.uniform(0.1, 0.2)
    along = rng.uniform(-1, 0.7) * (1 - cabin)
    figure.add((cabin, tall, 0.9 * wide), ROUNDED, DARK, (along, high + 0.7 * tall, 0))
    roof = (cabin * rng.uniform(0.55, 0.95), 0.035, 0.82 * wide)
    figure.add(roof, (1.5, 3, 1.5), rng.choice([MAIN, MAIN, MAIN, LIGHT]), (along, high + 1.7 * tall, 0))
    figure.add((0.04, tall, 0.92 * wide), BLOCK, MAIN, (along, high + 0.7 * tall, 0))
    figure.add((1.0, 0.3 * high, 0.5 * wide), BLOCK, rng.choice([DARK, SECOND]), (0, -0.4 * high, 0))
    radius = rng.uniform(0.13, 0.2)
    for side in (-1, 1):
        figure.add((0.97, 0.04, 0.07), BLOCK, rng.choice([LIGHT, THIRD]), (0, 0.3 * high, side * 0.65 * wide))
    if rng.random() < 0.85:
        for axle in (-0.62, 0.62):
            figure.add((radius, radius, wide), WHEEL, DARK, (axle, -high, 0))
            figure.add((radius / 2, radius / 2, 1.02 * wide), WHEEL, rng.choice([LIGHT, DARK]), (axle, -high, 0))
    if rng.random() < 0.3:
        load = rng.uniform((0.4, 0.1), (0.9, 0.35))
        figure.add((*load, wide), BLOCK, rng.choice([MAIN, SECOND, LIGHT]), (-0.5, high + load[1], 0))
    return figure


def animal(rng: np.random.Generator) -> Figure:
    figure, girth, leg, neck = Figure(0.1), *rng.uniform((0.14, 0.08, 0.05), (0.3, 0.25, 0.25))
    figure.add((0.5, girth, 0.8 * girth), (1.15, 1.1, 1.1))
    nod = (0, 0.4, 0.4)
    head = figure.add((0.08, neck, 0.08), LIMB, MAIN, (0.4, 0.05, 0), (0, neck, 0), 0, (0, 0, -0.8), nod)
    figure.add(rng.uniform(0.08, 0.18, 3), BALL, rng.choice([MAIN, SECOND]), (0.04, 2 * neck, 0), parent=head)
    figure.add((0.03, 0.2, 0.03), LIMB, THIRD, (-0.45, 0.05, 0), (0, 0.15, 0), 0, (0, 0, 1.5), nod)
    for joint in ((0.35, -0.1, 0.1), (0.35, -0.1, -0.1), (-0.35, -0.1, 0.1), (-0.35, -0.1, -0.1)):
        phase, swing = rng.uniform(0, 6), (0, 0, 0.5)
        upper = figure.add((0.06, leg, 0.05), LIMB, MAIN, joint, (0, -leg, 0), 0, ZERO, swing, phase)
        figure.add((0.035, leg, 0.035), LIMB, SECOND, (0, -1.8 * leg, 0), (0, -leg, 0), upper, ZERO, swing, phase + 1)
    return figure


def flyer(rng: np.random.Generator) -> Figure:
    figure, girth, span, chord = Figure(0.3), *rng.uniform((0.07, 0.15, 0.08), (0.18, 0.45, 0.22))
    figure.add((0.45, girth, girth), BALL)
    figure.add((0.12, 0.07, 0.07), BALL, THIRD, (0.45, 0.04, 0))
    figure.add((0.15, *rng.permutation([0.03, 0.14])), ROUNDED, SECOND, (-0.48, 0, 0))
    beat, paint = rng.uniform(0, 0.9), rng.choice([MAIN, SECOND])
    for side in (-1, 1):
        out, flap = (0, 0, side * span), (side * beat, 0, 0)
        inner = figure.add((chord, 0.03, 1.1 * span), (1.2, 2, 1.5), paint, ZERO, out, 0, ZERO, flap)
        tip, swept = (0, 0, side * 1.8 * span), (0, -0.3 * side, 0)
        figure.add((0.8 * chord, 0.025, 1.1 * span), BALL, rng.choice([paint, DARK]), tip, out, inner, swept, flap, -1)
    return figure


def swimmer(rng: np.random.Generator) -> Figure:
    figure, girth, taper, bend = Figure(1.0), rng.uniform(0.08, 0.3, 2), rng.uniform(0.6, 1), rng.uniform(0.1, 0.7)
    for link in range(rng.integers(2, 6)):
        half, joint = (0.3, *girth * taper**link), (-0.35, 0, 0)
        figure.add(half, (1.2, 1, 1), rng.choice(2), joint, (-0.17, 0, 0), max(0, link - 1), ZERO, (0, bend, bend / 2))
    return figure


def solid(rng: np.random.Generator) -> Figure:
    figure = Figure(rng.choice([0.1, 1.0]))
    if rng.random() < 0.4:
        figure.add((1, 1, 1), BALL)
    else:
        figure.add(rng.uniform((0.5, 0.5, 0.08), 1), (BALL, ROUNDED, BLOCK, BLOCK, WHEEL)[rng.integers(5)])
    return figure


def heap(rng: np.random.Generator) -> Figure:
    figure, looseness = Figure(rng.choice([0.1, 0.6])), rng.exponential(0.15)
    for index in range(rng.integers(2, MAX_PARTS)):
        half = rng.uniform(0.15, 1, 3) * (0.6 if index else 1)
        joint, rest, swing = rng.normal(0, 0.35, 3), rng.normal(0, 0.5, 3), rng.normal(0, looseness, 3)
        figure.add(half, rng.uniform(1, 1.8, 3), rng.integers(5), joint, half / 2, index // 3, rest, swing, index)
    return figure


FIGURE_SHARES: dict[Callable[[np.random.Generator], Figure], float] = {
    walker: 0.27,
    vehicle: 0.27,
    animal: 0.07,
    flyer: 0.1,
    swimmer: 0.06,
    solid: 0.1,
    heap: 0.13,
}


def random_figures(count: int, rng: np.random.Generator) -> list[Figure]:
    """About `count` figures, those of one kind next to each other."""
    return [kind(rng) for kind, share in FIGURE_SHARES.items() for _ in range(max(1, round(share * count)))]
