"""How late and how strongly the picture answers the head's motion, measured while following.

The target's offset in the picture plus the head's angle at the exposure is the target's own motion. With a wrong
delay or scale, the head's every twitch leaks into that sum. So the right ones leave that sum the smoothest.
"""

import numpy as np

from pursuit_nodes.control.following.whitener import FIRST_VARIANCE, LEAST_VARIANCE, Whitener, student_cost

# Seconds before an image's stamp at which the head's path is sampled.
TAPS = np.concatenate([np.arange(-0.06, 0.25, 0.02), np.arange(0.27, 0.7, 0.04)])
DELAYS = np.concatenate([np.arange(-0.06, 0.25, 0.006), np.arange(0.255, 0.55, 0.015)])
SERVO_LAGS = (0.0, 0.05, 0.1)  # how much of the delay is a first-order lag
SCALES = 1.08 ** np.arange(-6, 7)  # picture angle over head angle, which a guessed field of view puts off 1
SCALE_SPREAD = 0.04  # of the prior, in log units
DELAY_SPREAD = 0.05  # of the prior, seconds
STILL_HEAD = 0.004  # rad; a head that moves less shows only its encoders' steps, which any long delay smooths
MEMORY = 300  # frames
DOUBT = 15  # frames after which one counts half; before, too little is known about the noise
STRONGEST_EVIDENCE = 20.0  # nats; no candidate falls further behind, so a change is soon noticed
LINGERING_FRAMES = 20  # a target's and a tracker's twitches linger, and would pass for an echo of the head


def _candidates() -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's mean delay (n,), and its weights (n, taps)."""
    delays, lags = np.array([(d, lag) for lag in SERVO_LAGS for d in DELAYS if not lag or d >= lag - 0.02]).T
    quantiles = -np.log((np.arange(32) + 0.5) / 32)
    times = delays[:, None] + lags[:, None] * (quantiles - quantiles.mean())
    return delays, np.array([np.interp(times, TAPS, tap).mean(axis=1) for tap in np.eye(len(TAPS))]).T


MEAN_DELAYS, KERNELS = _candidates()


class ImageResponse:
    """`delay` is how long before an image's stamp the head's path shows what the image does, in seconds.

    `blend` weighs the target's offset and the path at `TAPS` into the target's direction.
    """

    def __init__(self, delay: float) -> None:
        self._prior = np.abs(np.log(SCALES[:, None])) / SCALE_SPREAD + np.abs(MEAN_DELAYS - delay) / DELAY_SPREAD
        self._cost = np.zeros((len(SCALES), len(MEAN_DELAYS)))
        self._whitener = Whitener(LINGERING_FRAMES, 1 + len(TAPS))
        self._variance = np.full(2, FIRST_VARIANCE)
        self._frames = 0
        self.delay = delay
        self.blend = np.array([1.0, *KERNELS[np.abs(MEAN_DELAYS - delay).argmin()]])

    def observe(self, signals: np.ndarray, bends: np.ndarray) -> None:
        """`signals` (1 + taps, 2) are the target's offset and the path at `TAPS`, and `bends` are theirs."""
        white = self._whitener.whiten(bends, self.blend, self._variance)
        if np.ptp(signals[1:], axis=0).max() < STILL_HEAD:
            return
        squares = (white[0] + SCALES[:, None, None] * (KERNELS @ white[1:])) ** 2
        self._frames += 1
        evidence = student_cost(squares, self._variance) * (self._frames / (self._frames + DOUBT))
        self._cost = self._cost * (1 - 1 / MEMORY) + evidence
        self._cost = np.minimum(self._cost - self._cost.min(), STRONGEST_EVIDENCE)
        least = np.minimum(squares.reshape(-1, 2)[self._cost.argmin()], 25 * self._variance) + LEAST_VARIANCE
        self._variance += (least - self._variance) * max(0.05, 1 / (self._frames + 1))
        self._conclude()

    def _conclude(self) -> None:
        cost = self._cost + self._prior
        belief = np.exp(cost.min() - cost)
        belief /= belief.sum()
        by_kernel = belief.sum(axis=0)
        self.delay, scale = float(by_kernel @ MEAN_DELAYS), belief.sum(axis=1) @ SCALES
        self.blend = np.concatenate([[1 / scale], by_kernel @ KERNELS])
