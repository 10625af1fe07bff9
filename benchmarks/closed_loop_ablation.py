"""What each part of the follower earns on real motion: the error without it, over the error with it."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from closed_loop_cases import Bench, Scenario
from closed_loop_report import print_table
from rigs.motions import shaking_base, step_ramps
from rigs.rig import Rig

from pursuit_nodes.control.following import follower, forecast, head_response
from pursuit_nodes.geometry.camera import Camera

LONGEST_RUN_S = 8.0


class Trial(NamedTuple):
    """The motions take the `rigs` in turn. `changes` are made to each motion."""

    rigs: list[Rig]
    field_of_view: float = 60.0
    changes: dict[str, Any] | None = None


USUAL = [Rig(0.05), Rig(0.1), Rig(0.2)]
PLAIN, SWAY = "joint states at 50 Hz", "a base that sways periodically"
TRIALS = {
    PLAIN: Trial(USUAL),
    "joint states at 1 Hz": Trial([replace(rig, joint_rate=1) for rig in USUAL]),
    "no joint states": Trial([replace(rig, joint_rate=0) for rig in USUAL]),
    "400 and 600 ms, no joint states": Trial([Rig(0.4, joint_rate=0), Rig(0.6, joint_rate=0)]),
    "a servo that lags by 100 ms": Trial([Rig(0.2, lag=0.1), Rig(0.3, lag=0.1)]),
    "60° taken for 100°": Trial(USUAL, 100.0),
    SWAY: Trial(USUAL, changes={"base": shaking_base(np.random.default_rng(0)).base}),
    "a box that jumps": Trial(USUAL, changes={"target": step_ramps(np.random.default_rng(0)).target}),
}
# For each part: the constants that take it out, and the trials in which to judge it.
WITHOUT = {
    "prediction": ([(head_response, "PRIOR_ODDS_NATS", (-99, -99))], [PLAIN]),
    "the fitted autoregression": ([(forecast, "RIDGES", 1e9 * forecast.RIDGES)], [PLAIN, SWAY]),
    "its order above 8": ([(forecast, "ORDER", 8)], [PLAIN, SWAY]),
    "its prior for paths that repeat": ([(forecast, "RIDGES", forecast.RIDGES[1:])], [SWAY]),
    "its prior for those that do not": ([(forecast, "RIDGES", forecast.RIDGES[:1])], [PLAIN]),
    "the measured delay": ([(head_response, "DELAYS_S", np.array([0.09]))], [PLAIN]),
    "the measured servo lag": ([(head_response, "SERVO_LAGS_S", (0.0,))], ["a servo that lags by 100 ms"]),
    "the measured gain": ([(head_response, "GAINS", np.ones(1))], ["60° taken for 100°"]),
    "the rising prior": ([(head_response, "PRIOR_ODDS_NATS", (-6, -6))], [PLAIN]),
    "the jump filter": ([(forecast, "JUMP_RATIO", 1e9)], [PLAIN, "a box that jumps"]),
}


def typical_error(bench: Bench, scenarios: list[Scenario], trial: Trial) -> float:
    """The geometric mean of the RMS errors, in rad."""
    bench = replace(bench, believed=Camera.from_field_of_view(320, 240, trial.field_of_view))
    errors = []
    for index, scenario in enumerate(scenarios):
        changed = replace(
            scenario,
            motion=lambda rng, draw=scenario.motion: replace(draw(rng), **(trial.changes or {})),
            seconds=min(scenario.seconds, LONGEST_RUN_S),
        )
        errors.append(bench.run(changed, trial.rigs[index % len(trial.rigs)], follower.Follower()).rms())
    return float(np.exp(np.log(errors).mean()))


def print_ablation(bench: Bench, scenarios: list[Scenario]) -> None:
    complete = {name: typical_error(bench, scenarios, trial) for name, trial in TRIALS.items()}
    print_table(["trial", "error, mrad"], [[name, f"{1000 * error:.1f}"] for name, error in complete.items()])
    rows = []
    for part, (constants, names) in WITHOUT.items():
        with ExitStack() as patches:
            for constant in constants:
                patches.enter_context(patch.object(*constant))
            for name in names:
                rows.append([part, name, f"{typical_error(bench, scenarios, TRIALS[name]) / complete[name]:.2f}"])
    print_table(["without", "trial", "error over the complete follower's"], rows)
