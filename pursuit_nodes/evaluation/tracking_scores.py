"""The one-pass measures of a tracker (Wu, Lim and Yang's benchmark). Boxes are (n, 4) arrays of x, y, w, h."""

import numpy as np

OVERLAP_THRESHOLDS = np.linspace(0, 1, 21)
PRECISION_PX = 20


def overlaps(boxes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Intersection over union, (n,)."""
    ends = np.minimum(boxes[:, :2] + boxes[:, 2:], truth[:, :2] + truth[:, 2:])
    common = np.maximum(ends - np.maximum(boxes[:, :2], truth[:, :2]), 0).prod(axis=1)
    return common / (boxes[:, 2:].prod(axis=1) + truth[:, 2:].prod(axis=1) - common)


def centre_errors(boxes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Pixels, (n,)."""
    difference = boxes - truth
    return np.linalg.norm(difference[:, :2] + difference[:, 2:] / 2, axis=1)


def scored_frames(truth: np.ndarray) -> np.ndarray:
    """A mask of the frames after the first in which the target is visible (its true box is not NaN)."""
    visible = np.isfinite(truth).all(axis=1)
    visible[0] = False
    return visible


def tracking_scores(overlap: np.ndarray, error: np.ndarray) -> dict[str, float]:
    """From the `overlaps` and `centre_errors` of the scored frames."""
    return {
        "auc": float((overlap[:, None] > OVERLAP_THRESHOLDS).mean()),
        "precision": float((error <= PRECISION_PX).mean()),
        "success50": float((overlap > 0.5).mean()),
        "median_error_px": float(np.median(error)),
    }
