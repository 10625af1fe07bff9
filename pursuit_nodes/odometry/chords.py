"""What the pictures alone say of the camera's motion between two keyframes, and of the lens."""

import math
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.geometry.poses import inverse, turned
from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.odometry.bundle import Fit
from pursuit_nodes.odometry.features import Rows
from pursuit_nodes.odometry.pose_track import twist

MIN_CHI2 = 0.1  # an observation, so that a share of a perfect fit counts for nothing
MIN_ANGLE_RAD = 0.02
UNSEEN_SHIFT_BASELINES = 10.0


@dataclass
class Chords(Rows):
    """A motion is (2, 3), as `twist` gives it. The lens has two parameters, those of `Optics.of`."""

    spans: np.ndarray  # (n, 2) the two stamps
    motions: np.ndarray  # (n, 2, 3) with the lens in use
    slopes: np.ndarray  # (n, 2, 3, 2) how they change with the lens
    variances: np.ndarray  # (n, 2) of the turn and of the shift, along one axis
    baselines: np.ndarray  # (n,) the shift that calls for a keyframe
    angles: np.ndarray  # (n,) radians by which the turn and the shift move the scene
    # Half the curvature and half the slope of the window's cost against the lens, as shares of that cost.
    lens_normal: np.ndarray  # (n, 2, 2)
    lens_gradient: np.ndarray  # (n, 2)

    @classmethod
    def none(cls) -> "Chords":
        return cls(*(np.empty((0, *shape)) for shape in ((2,), (2, 3), (2, 3, 2), (2,), (), (), (2, 2), (2,))))

    @classmethod
    def measured(
        cls,
        span: tuple[float, float],
        fit: Fit,
        view: int,
        equations: tuple[np.ndarray, np.ndarray],
        observations: int,
        baseline: float,
        scene_inverse_depth: float,
    ) -> "Chords":
        """The one from `view` to the fit's last. `equations` are from `bundle.normal_equations`."""
        (normal, gradient), poses = equations, fit.poses
        chi2 = observations * (quantile(fit.errors[fit.errors > 0]) + MIN_CHI2)
        chord = inverse(poses[view]) @ poses[-1]
        motion = twist(chord)
        # The chord changes by the difference of the two views' changes.
        picks = np.zeros((6, 6 * len(poses)))
        to_local = np.kron(np.eye(2), (poses[view, :3, :3] @ turned(motion[0] / 2)).T)
        picks[:, -6:], picks[:, 6 * view : 6 * view + 6] = to_local, -to_local
        solved = np.linalg.solve(normal[:-2, :-2], np.column_stack([gradient[:-2], normal[:-2, -2:], picks.T[6:]]))
        changes, lens = picks[:, 6:] @ solved, normal[-2:, :-2] @ solved[:, :3]
        moved = motion - changes[:, 0].reshape(2, 3)
        # The pictures leave the chord's length free: it stays, and its variance is left out.
        length = np.linalg.norm(motion[1])
        along = moved[1] / (np.linalg.norm(moved[1]) + 1e-12)
        turn, shift = changes[:3, 3:6], changes[3:, 6:]
        variances = chi2 / observations * np.array([turn.trace() / 3, (shift.trace() - along @ shift @ along) / 2])
        variances[1] += (fit.still * UNSEEN_SHIFT_BASELINES * baseline) ** 2
        parts = (
            span,
            [moved[0], length * along],
            -changes[:, 1:3].reshape(2, 3, 2),
            variances,
            baseline,
            math.hypot(*motion[0], length * scene_inverse_depth, MIN_ANGLE_RAD),
            (normal[-2:, -2:] - lens[:, 1:]) / chi2,
            (gradient[-2:] - lens[:, 0]) / chi2,
        )
        return cls(*(np.array(part)[None] for part in parts))

    def rescale(self, factor: float) -> None:
        """Follow a change of the unit of length."""
        self.motions[:, 1] *= factor
        self.slopes[:, 1] *= factor
        self.variances[:, 1] *= factor**2
        self.baselines *= factor

    def refocus(self, change: np.ndarray) -> None:
        """Follow a small change (2,) of the lens in use."""
        self.motions += self.slopes @ change
        self.lens_gradient += self.lens_normal @ change
