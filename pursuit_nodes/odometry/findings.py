"""What the pictures have shown about the calibration and the poses."""

from dataclasses import dataclass

from pursuit_nodes.geometry.camera import Camera


@dataclass(frozen=True)
class Findings:
    """`remarks` name each input that was repaired or distrusted. `camera` is a calibration found for the input frames.

    `scale_error` is the relative error to expect in every depth, from the scale and the lens. `mount_turn` is the
    rotation vector of the true optical frame in the one that the poses or the attitude give. With `inverted`,
    those are world-to-camera.
    """

    remarks: tuple[str, ...] = ()
    camera: Camera | None = None
    scale_error: float = 0.0
    mount_turn: tuple[float, ...] = (0.0, 0.0, 0.0)
    inverted: bool = False


NO_FINDINGS = Findings()
