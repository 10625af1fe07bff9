"""How late, how sluggishly and how far the picture turns after a command, and whether it does at all.

The target's offset in the picture plus the turn of the view is the target's own motion. Under a wrong model of the
head, every twitch of the commands leaks into that sum. So the right model is the one under which the sum is easiest
to predict: multiple-model estimation by prediction error.
"""

import math

import numpy as np

from pursuit_nodes.control.angle_history import AngleHistory
from pursuit_nodes.control.following.forecast import ORDER

# The candidates. A delay runs from a command to the stamp of the image that shows it, and includes the servo's lag.
DELAYS_S = np.arange(-0.03, 0.66, 0.015)  # below zero for images that are stamped early
SERVO_LAGS_S = (0.0, 0.05, 0.1)
GAINS = 1.18 ** np.arange(-2, 3)  # the picture's turn over the command's, which a guessed field of view puts off 1
# The scales of their Laplace priors, around the setting `delay`, no lag and a gain of 1.
DELAY_SCALE_S, SERVO_LAG_SCALE_S, LOG_GAIN_SCALE = 0.1, 0.03, 0.05
# A gentle loop cannot show whether the head obeys. So the prior odds that it does rise, until the twists test them.
PRIOR_ODDS_NATS, PRIOR_RISE_S = (-6.0, 5.0), 1.0
STILL_JOINTS_NATS = -12.0  # those odds while its joints are not seen to move
LEAST_OBEDIENCE = 0.03  # below it the view is taken to stand still

LAG_QUANTILES = np.array([-0.89, -0.64, -0.3, 0.22, 1.61])  # the mean of each fifth of an exponential, less 1
FRAME_PERIODS_S = (0.001, 0.5)  # frames that are closer or further apart give no speed
DEGREES_OF_FREEDOM = 4  # of Student's t: boxes jump
VARIANCE_FRAMES = 30  # with fewer, a change of the head passes for a rise of the noise
NOISE_FLOOR_RAD_S = 3e-4
FIRST_ERROR_RAD_S, TEMPERED_S = 0.1, 0.5  # the first frames count for little, as the target's motion is not yet learned
MEMORY_FRAMES = 150
CHANGE_NATS = 6.0  # the odds against a change of the head in any one frame
MOST_EVIDENCE_NATS = 20.0  # that the head does or does not obey


class HeadResponse:
    """The posterior means `delay` (s), `servo_lag` (s) and `gain`, and `obedience`: the chance that the view turns.

    Set `joints_follow` to what joint states say of that: they follow the commands, stand still, or leave it open.
    """

    def __init__(self, delay: float) -> None:
        self.delay, self.servo_lag, self.gain, self.obedience = delay, 0.0, 1.0, 0.0
        self.joints_follow: bool | None = None
        self._timings = np.array([(late, lag) for late in DELAYS_S for lag in SERVO_LAGS_S])
        self._candidates = np.array([(*timing, gain) for gain in GAINS for timing in self._timings])
        delays, lags, gains = self._candidates.T
        prior = np.exp(
            -abs(delays - delay) / DELAY_SCALE_S - lags / SERVO_LAG_SCALE_S - abs(np.log(gains)) / LOG_GAIN_SCALE
        )
        self._prior = prior / prior.sum()
        self._costs = np.zeros(1 + len(self._candidates))  # the first is a head that does not move
        self._seconds = 0.0
        self.forget_target()

    def forget_target(self) -> None:
        """What is known of the head is kept."""
        # Signals are the target's offset, and then the view under each timing.
        self._signals: np.ndarray = np.zeros((1 + len(self._timings), 2))
        self._past_speeds: np.ndarray = np.zeros((ORDER, *self._signals.shape))
        self._stamp, self._variance = -math.inf, FIRST_ERROR_RAD_S**2

    def view(self, commands: AngleHistory, stamps: np.ndarray) -> np.ndarray:
        """Where the camera looked (n, 2) in the images with these `stamps` (n,), in the commands' angles."""
        view = _lagged(commands, stamps - self.delay, self.servo_lag)
        # Commands that had no effect would pass for the target's motion, be learned as such, and wind up.
        return view[-1] + min(self.obedience / LEAST_OBEDIENCE, 1.0) * (view - view[-1])

    def observe(
        self, stamp: float, offset: np.ndarray, commands: AngleHistory, weights: np.ndarray, period: float
    ) -> None:
        """Weigh the candidates by the target's `offset` (2,) in one more image.

        `weights` are those of `Forecast`, for frames that are `period` seconds apart.
        """
        delays, servo_lags = self._timings.T
        signals = np.vstack([offset, _lagged(commands, stamp - delays, servo_lags)])
        elapsed, steps = stamp - self._stamp, signals - self._signals
        self._stamp, self._signals = stamp, signals
        if not FRAME_PERIODS_S[0] < elapsed < FRAME_PERIODS_S[1]:
            return
        self._seconds += elapsed
        errors = steps / elapsed - np.tensordot(weights, self._past_speeds[-len(weights) :], 1)
        frames = min(max(round(elapsed / period), 1), ORDER)  # missed ones too, to keep the lags
        self._past_speeds = np.concatenate([self._past_speeds, [steps / elapsed] * frames])[-ORDER:]
        # Prediction is linear, so a sum's error is the sum of the errors.
        errors = errors[0] + np.vstack([np.zeros(2), *(gain * errors[1:] for gain in GAINS)])
        self._add_evidence(errors[:, 0] ** 2 + errors[:, 1] ** 2)

        posterior = self._prior * np.exp(-self._costs[1:])
        self.delay, self.servo_lag, self.gain = (posterior @ self._candidates / posterior.sum()).tolist()
        prior_nats = float(np.interp(self._seconds, (0, PRIOR_RISE_S), PRIOR_ODDS_NATS))
        # The picture cannot rule out a head whose joints follow, nor any before its trial.
        if self.joints_follow or (self.joints_follow is None and prior_nats < 0):
            self._costs[0] = max(self._costs[0], -math.log(posterior.sum()))
        if self.joints_follow is False:
            prior_nats = STILL_JOINTS_NATS
        odds = math.exp(prior_nats + self._costs[0]) * posterior.sum()
        self.obedience = float(odds / (1 + odds))

    def _add_evidence(self, squares: np.ndarray) -> None:
        """Add the negative log likelihood of each candidate's squared prediction error."""
        best = min(squares[self._costs.argmin()], 25 * self._variance)  # a jump counts as five sigma
        self._variance += (best + NOISE_FLOOR_RAD_S**2 - self._variance) / VARIANCE_FRAMES
        evidence = (DEGREES_OF_FREEDOM / 2 + 1) * np.log1p(2 * squares / (DEGREES_OF_FREEDOM * self._variance))
        costs = self._costs * (1 - 1 / MEMORY_FRAMES) + evidence * self._seconds / (self._seconds + TEMPERED_S)
        costs -= costs[1:].min()
        costs[0] = np.clip(costs[0], -MOST_EVIDENCE_NATS, MOST_EVIDENCE_NATS)
        costs[1:] = np.minimum(costs[1:], CHANGE_NATS - math.log(self._prior @ np.exp(-costs[1:])))
        self._costs = costs


def _lagged(commands: AngleHistory, times: np.ndarray, servo_lag: np.ndarray | float) -> np.ndarray:
    """The commands (n, 2) around `times` (n,), smeared as by a first-order lag."""
    return commands.at(times - LAG_QUANTILES[:, None] * servo_lag).mean(axis=0)
