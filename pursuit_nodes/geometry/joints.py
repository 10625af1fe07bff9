"""How a head's driver names and counts its two joints."""

from dataclasses import dataclass

from pursuit_nodes.settings import Settings, setting

GAINS = (0.1, 10.0)


@dataclass(frozen=True)
class JointSettings(Settings):
    head_gain: tuple[float, float] = setting(
        (1.0, 1.0), "The rad that the view turns for one of the driver's, in pan and tilt; see `pursuit babble`", *GAINS
    )
    pan_joint: str = setting("pan", "The pan joint's name in joint_states")
    tilt_joint: str = setting("tilt", "The tilt joint's name in joint_states")
    invert_pan: bool = setting(False, "The driver's positive pan turns the view right")
    invert_tilt: bool = setting(False, "The driver's positive tilt turns the view up")

    @property
    def names(self) -> tuple[str, str]:
        return self.pan_joint, self.tilt_joint

    @property
    def scales(self) -> tuple[float, float]:
        """From the driver's angles to REP 103's (+pan left, +tilt down)."""
        pan, tilt = self.head_gain
        return -pan if self.invert_pan else pan, -tilt if self.invert_tilt else tilt
