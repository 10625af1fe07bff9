"""How well the repaired poses agree with the pictures: the scale that they give, and how far to believe it."""

import math

import numpy as np

from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.odometry.chords import Chords
from pursuit_nodes.odometry.explanations import VISUAL_VARIANCE_RATIO

UNIT_DRIFT_SHARE = 0.01  # of the pictures' unit of length, from one chord to the next
# What good sensors show, and the confidence already allows for: in the scale, and along one axis of a chord.
ORDINARY_SCALE_ERROR = 0.06
ORDINARY_MISS_SHARE = 0.15
ORDINARY_NOISE_SHARE = 0.11  # the part of that which is noise in the shifts
UNEXPLAINED_TURN_SHARE = 0.5
JITTER_MARGIN = 2.0
# An input has changed if most recent chords miss by so many times the older ones, and by this share of themselves.
RECENT_CHORDS = 4
CHANGE_RATIO = 3.0
MIN_CHANGE_SHARE = 0.15
OUTLIER_MISS_RATIO = 4.0  # times the median


def beyond_ordinary(error: float) -> float:
    """The part of a relative error that the confidence does not yet allow for."""
    return math.sqrt(max(error**2 - ORDINARY_SCALE_ERROR**2, 0))


def has_changed(chords: Chords, given: np.ndarray) -> bool:
    """Whether the `given` chords (n, 2, 3) have lately begun to miss the pictures', so that older ones mislead."""
    lengths = np.hypot(np.linalg.norm(chords.motions[:, 1], axis=1), chords.baselines)
    misses = np.linalg.norm(chords.motions - given, axis=2) / np.column_stack([chords.angles, lengths])
    misses = np.nansum(misses[np.isfinite(misses[:, 0])], axis=1)
    recent, older = misses[-RECENT_CHORDS:], misses[:-RECENT_CHORDS]
    limit = max(CHANGE_RATIO * quantile(older), MIN_CHANGE_SHARE)
    return len(older) >= RECENT_CHORDS and quantile(recent, 0.25) > limit


def unexplained(chords: Chords, given: np.ndarray, jitter: float) -> float:
    """The relative error that the `given` turns (n, 3) point to, by misses that persist or exceed their `jitter`.

    Then the lens is wrong, or the poses are those of another moment, and neither averages out.
    """
    known = np.isfinite(given[:, 0])
    angles = chords.angles[known]
    misses = (chords.motions[known, 0] - given[known]) / angles[:, None]
    excesses = (misses**2).sum(axis=1) - JITTER_MARGIN * jitter / angles**2 - ORDINARY_MISS_SHARE**2
    # Poses of another moment can match the first few chords by chance, so those do not outvote the newest.
    excess = max(quantile(excesses), quantile(excesses[-1:]) * (len(excesses) <= RECENT_CHORDS))
    return UNEXPLAINED_TURN_SHARE * math.sqrt(max(quantile((misses[1:] * misses[:-1]).sum(axis=1)), excess, 0))


def metric_scale(chords: Chords, given: np.ndarray) -> tuple[float | None, float]:
    """Metres in the chords' unit by the `given` shifts (n, 3), and its relative error, from a Kalman filter.

    The poses' noise is read from the shifts' misses, and is taken to add up along the path, as a drift does.
    """
    lengths = np.linalg.norm(chords.motions[:, 1], axis=1)
    usable = np.isfinite(given[:, 0]) & (lengths > chords.baselines / 2)
    if not usable.any():
        return None, 0.0
    seen, given, lengths = chords.motions[usable, 1], given[usable], lengths[usable]
    # A small angle between the two is an error of direction, and shortens nothing. A large one is noise.
    along = (given * seen).sum(axis=1) / lengths
    across = np.clip((given**2).sum(axis=1) - along**2, 0, 2 * (ORDINARY_MISS_SHARE * along) ** 2)
    ratios = np.copysign(np.sqrt(along**2 + across), along) / lengths
    vectors = given - quantile(ratios) * seen
    misses = (vectors**2).sum(axis=1)
    explained = 2 * VISUAL_VARIANCE_RATIO * chords.variances[usable, 1]
    inlier = misses / lengths <= OUTLIER_MISS_RATIO**2 * quantile((misses + explained) / lengths)
    noise = np.maximum(misses - explained, 0)[inlier].sum() / (3 * inlier.sum() - 1) / lengths[inlier].mean()
    # Misses that persist do not average out, and those that alternate cancel.
    vectors = vectors[inlier]
    persistence = np.clip(np.vdot(vectors[1:], vectors[:-1]) / (np.vdot(vectors, vectors) + 1e-18), -0.5, 0.9)
    noise *= (1 + persistence) / (1 - persistence)
    ordinary = (ORDINARY_NOISE_SHARE * quantile(ratios)) ** 2 * lengths[inlier].mean()
    scale, variance = 1.0, 1e6
    for ratio, length in zip(ratios[inlier].tolist(), lengths[inlier].tolist(), strict=True):
        variance += UNIT_DRIFT_SHARE**2
        gain = variance / (variance + noise / length)
        scale, variance = scale + gain * (ratio - scale), (1 - gain) * variance
    error = math.sqrt(variance * max(1 - ordinary / (noise + 1e-18), 0)) / max(scale, 1e-3)
    return (scale, error) if error < 1 else (None, 1.0)
