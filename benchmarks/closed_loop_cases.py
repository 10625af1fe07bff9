"""The runs of the closed-loop benchmark: a motion, a rig, a tracker and a follower."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rigs.loop import Loop, NoisyEye
from rigs.motions import DURATION_S, SCENARIOS, Motion, still
from rigs.photo_eye import CAMERA, PhotoEye, Start
from rigs.real_motions import BoxPath
from rigs.rig import Rig, Trace

from pursuit_nodes.control.commander import Commander
from pursuit_nodes.control.following.follower import Follower
from pursuit_nodes.control.settings import CommanderSettings
from pursuit_nodes.geometry.camera import Camera


@dataclass(frozen=True)
class Scenario:
    """`number` keeps its random draws apart from those of other scenarios."""

    name: str
    number: int
    motion: Callable[[np.random.Generator], Motion]
    seconds: float = DURATION_S


SYNTHETIC = [Scenario(name, number, motion) for number, (name, motion) in enumerate(SCENARIOS.items())]
STILL = Scenario("still", len(SYNTHETIC), still)


def real_scenarios(paths: list[BoxPath]) -> list[Scenario]:
    return [Scenario(path.name, zlib.crc32(path.name.encode()), path.motion, path.seconds) for path in paths]


@dataclass(frozen=True)
class Bench:
    """Without a tracker's `start`, noisy measurements take the place of images. `believed` is the follower's camera."""

    photos: list[Path]
    seed: int
    start: Start | None = None
    believed: Camera = CAMERA

    def run(self, scenario: Scenario, rig: Rig, follower: Follower) -> Trace:
        """The motion and the photos depend only on the seed, the scenario and the delay."""
        rng = np.random.default_rng([self.seed, scenario.number, round(rig.delay * 1000)])
        motion = scenario.motion(rng)
        if self.start:
            eye = PhotoEye(self.photos, motion, self.start, rng)
        else:
            eye = NoisyEye(motion, CAMERA, seed=int(rng.integers(2**31)))
        blind = CommanderSettings(mode="velocity", starts_at_home=True)
        commander = Commander(None if rig.joint_rate else blind)
        return rig.run(motion, Loop(eye, self.believed, follower, commander), scenario.seconds)
