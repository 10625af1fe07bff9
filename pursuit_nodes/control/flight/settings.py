"""What a user can set about the vehicle, the guard and following."""

from dataclasses import dataclass

from pursuit_nodes.errors import InputError
from pursuit_nodes.settings import Settings, setting

LEAST_TARGET_DISTANCE_M = 1.5


@dataclass(frozen=True)
class GuardSettings(Settings):
    vehicle_radius: float = setting(0.3, "Of the circle around the body's origin that holds the vehicle, m", 0.01, 5)
    vehicle_deceleration: float = setting(2.0, "How hard the vehicle can surely brake, m/s^2", 0.05, 20)
    vehicle_delay: float = setting(0.4, "Seconds from a command until the vehicle has mostly taken it up", 0.05, 3)
    moves_sideways: bool = setting(True, "False for a wheeled robot, which steers by turning")
    blind_speed: float = setting(0.5, "Top speed into space that the camera does not range, m/s", 0, 2)
    input_timeout: float = setting(
        0.15, "The vehicle is stopped this many seconds after the last good frame or wanted velocity", 0.05, 2
    )
    follow_distance: float = setting(0.0, "Level distance to keep from the target, m; 0 follows nothing", 0, 100)
    min_distance: float = setting(
        LEAST_TARGET_DISTANCE_M,
        "Following never takes the vehicle nearer to the target, m",
        LEAST_TARGET_DISTANCE_M,
        100,
    )
    follow_speed: float = setting(2.0, "Top speed while following, m/s", 0.05, 20)
    turn_rate: float = setting(1.0, "Top rate of the turns that the guard itself asks for, rad/s", 0.05, 5)

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.follow_distance < self.min_distance:
            raise InputError(f"follow_distance must be 0, or at least min_distance, which is {self.min_distance:g}")


@dataclass(frozen=True)
class VehicleSettings(Settings):
    vehicle_topic: str = setting("", "The driver's velocity topic; empty for flight/cmd_vel alone", fixed=True)
    vehicle_stamped: bool = setting(True, "The driver takes a TwistStamped; false for a Twist", fixed=True)
    vehicle_frame: str = setting(
        "", "The odometry's frame, if the driver takes velocities in that and not in the body's", fixed=True
    )
    full_stick: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0),
        "For a driver that takes sticks of -1 to 1: the level and vertical m/s and the rad/s of a full one",
        0,
        50,
        fixed=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(self.full_stick) and not all(self.full_stick):
            raise InputError("full_stick needs all three speeds, or none")
