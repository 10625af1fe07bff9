"""What a user can set about the head and its watchdogs."""

import math
from dataclasses import dataclass

from pursuit_nodes.control.limits import MAX_ACCELERATION_RAD_S2, MAX_SPEED_RAD_S, GazeLimits
from pursuit_nodes.geometry.joints import JointSettings
from pursuit_nodes.settings import Settings, setting


@dataclass(frozen=True)
class WatchdogSettings(Settings):
    image_timeout: float = setting(0.18, "The twist goes to zero this many seconds after the last image", 0.02, 5)


@dataclass(frozen=True)
class ModeSettings(Settings):
    mode: str = setting("position", "What the head is sent", choices=("position", "velocity"), fixed=True)


@dataclass(frozen=True)
class CommanderSettings(ModeSettings, JointSettings):
    """Angles are as the driver counts them, so they can be copied from its description."""

    max_speed: float = setting(MAX_SPEED_RAD_S, "Speed limit of each joint, rad/s", 0.01, 50)
    max_acceleration: float = setting(MAX_ACCELERATION_RAD_S2, "Acceleration limit of each joint, rad/s^2", 0.01, 1000)
    pan_limits: tuple[float, float] = setting((-1.5, 1.5), "Lowest and highest pan, rad", -100, 100)
    tilt_limits: tuple[float, float] = setting((-0.8, 0.8), "Lowest and highest tilt, rad", -math.pi, math.pi)
    pan_travel: str = setting(
        "limited",
        "An endless pan joint is `continuous`, or `wrapped` if its driver wants angles within half a turn",
        choices=("limited", "continuous", "wrapped"),
    )
    deadband: float = setting(0.0, "Slower rates than this count as zero, rad/s", 0, 1)
    max_command_rate: float = setting(0.0, "Most commands a second, 0 for no cap. A stop is never held back", 0, 1000)
    on_loss: str = setting("hold", "What the head does when the target is lost", choices=("hold", "search", "home"))
    home: tuple[float, float] = setting((0.0, 0.0), "Pan and tilt to go home to, rad", -100, 100)
    starts_at_home: bool = setting(False, "For a head without joint states: it is known to stand at `home` at first")
    stop_time: float = setting(0.2, "Motion has stopped this long after the last image or the target's loss, s", 0.2, 2)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ranges("pan_limits", "tilt_limits")

    @property
    def ranges(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """The lowest and highest angle of pan and of tilt."""
        return self.pan_limits if self.pan_travel == "limited" else (-math.inf, math.inf), self.tilt_limits

    @property
    def gaze_limits(self) -> GazeLimits:
        (pan, tilt), speed, acceleration = self.head_gain, self.max_speed, self.max_acceleration
        return GazeLimits((pan * speed, tilt * speed), (pan * acceleration, tilt * acceleration))
