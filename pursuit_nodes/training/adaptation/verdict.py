"""Whether an adapted model may replace another: it must gain more than the test's noise, and not forget."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

# Neighbouring frames share their errors, so the evidence is counted in long runs of frames: the method of batch means.
MIN_BATCH_FRAMES = 16
MAX_BATCHES = 6
CONFIDENCE_LEVEL = 0.975  # one-sided
# Shares of an error. A model can line pictures up a few per cent better and still be farther from the truth, as by
# thickening branches. So short of a clear gain its maps must also agree better with later ones, which it never learnt.
MIN_GAIN_SHARE = 0.03
CLEAR_GAIN_SHARE = 0.2
MAX_FORGETTING_SHARE = 0.1


@dataclass(frozen=True)
class Scores:
    """A model's errors. `held_back` holds each measure's mean over each batch of frames, (batches,)."""

    held_back: dict[str, np.ndarray]
    rendered: float

    @property
    def means(self) -> dict[str, float]:
        return {**{measure: float(each.mean()) for measure, each in self.held_back.items()}, "rendered": self.rendered}


def batch_means(runs: list[list[float]]) -> np.ndarray:
    """The errors of successive runs of frames, each about MIN_BATCH_FRAMES long, joined into a few batches."""
    means = np.array([np.mean(run) for run in runs])
    return np.array([batch.mean() for batch in np.array_split(means, min(len(means), MAX_BATCHES))])


def sure_gain(errors: np.ndarray, other: np.ndarray) -> float:
    """The lower confidence bound on how far `errors` lie below `other` (paired), as a share of those."""
    if len(errors) < 2:
        return -np.inf
    gains = other - errors
    return float((gains.mean() - stats.t.ppf(CONFIDENCE_LEVEL, len(gains) - 1) * stats.sem(gains)) / other.mean())


def objection(adapted: Scores, other: Scores) -> str:
    """Why `adapted` is not to replace `other`; empty if it is."""
    gains = {measure: sure_gain(errors, other.held_back[measure]) for measure, errors in adapted.held_back.items()}
    if "abs_rel" in gains:
        better = gains["abs_rel"] > MIN_GAIN_SHARE
    else:
        confirmed = gains["mismatch"] > 0 and gains["disagreement"] > MIN_GAIN_SHARE
        better = confirmed or gains["mismatch"] > CLEAR_GAIN_SHARE
    if not better:
        return "is not clearly better on the frames held back, given how much they vary"
    if not adapted.rendered <= (1 + MAX_FORGETTING_SHARE) * other.rendered:
        return "has forgotten too much, as its error on rendered flights shows"
    return ""
