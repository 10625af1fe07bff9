"""The camera's pose and path, under `motion/` in metres and `motion_relative/` otherwise."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.frame_info import FrameInfo, Header
from pursuit_nodes.geometry.poses import inverse
from pursuit_nodes.interfaces import MOTION_TOPICS, TF_MESSAGE, Fields
from pursuit_nodes.messages.output import Output
from pursuit_nodes.messages.path import PATH, BoundedPath
from pursuit_nodes.messages.transforms import pose_fields, tf_fields
from pursuit_nodes.packet import Packet

if TYPE_CHECKING:
    from pursuit_nodes.depth.plane_sweep.packets import Viewpoint


def own_world(image_frame: str) -> str:
    """The name of the world until the robot gives poses. Each camera has its own."""
    return f"{image_frame}_world"


def viewpoint_of(energy: Packet) -> "Viewpoint | None":
    """None under the preset `paper`, which has no ego-motion."""
    return getattr(energy.content, "viewpoint", None)


class World(NamedTuple):
    """Poses compare only within one. It is `scaled` once lengths have been metres, and keeps that unit after.

    `restarts` counts the changes of camera that, without poses, started the ego-motion afresh.
    """

    frame: str = ""
    scaled: bool = False
    restarts: int = 0


@dataclass(frozen=True)
class Location:
    """`pose` is 4x4, optical frame to `world`, in metres if `metric`. `path` leads up to it."""

    info: FrameInfo
    world: World
    pose: np.ndarray
    metric: bool
    path: BoundedPath

    @property
    def header(self) -> Header:
        return Header(self.info.header.nanoseconds, self.world.frame)


class Route:
    """`motion_energy` and `pursuit replay` both run this."""

    def __init__(self) -> None:
        self._world, self._path = World(), BoundedPath()
        self._robot_frame, self._inverted = "", False
        self._camera: Camera | None = None

    def update(self, energy: Packet) -> Location | None:
        """Where the frame that `energy` describes was taken; None if nothing tells."""
        info, nav, view = energy.info, energy.nav, viewpoint_of(energy)
        pose, metric = (view.world_pose, view.metric) if view else (nav.pose, True)
        if pose is None:
            return None
        _, scaled, restarts = self._world
        if metric and nav.pose is not None:
            self._robot_frame = nav.world_frame
        elif self._camera not in (None, info.camera):
            self._robot_frame, scaled, restarts = "", False, restarts + 1
        self._camera = info.camera
        world = World(self._robot_frame or own_world(info.header.frame_id), metric or scaled, restarts)
        inverted = bool(view and view.findings.inverted)
        if (world, inverted) != (self._world, self._inverted):
            self._world, self._inverted, self._path = world, inverted, BoundedPath()
        location = Location(info, world, pose, metric, self._path)
        self._path.add(location.header, info.stamp, pose)
        return location


def path_topic(prefix: str, metric: bool, name: str) -> str:
    return f"{prefix}/{name}" if metric else f"{prefix}_relative/{name}"


def _outputs(metric: bool) -> list[Output[Location]]:
    def pose(location: Location) -> Fields | None:
        return pose_fields(location.header, location.pose) if location.metric == metric else None

    def path(location: Location) -> Fields | None:
        return location.path.fields() if location.metric == metric and location.path.due else None

    return [
        Output(path_topic("motion", metric, "pose"), MOTION_TOPICS["pose"], pose),
        Output(path_topic("motion", metric, "path"), PATH, path, on_demand=True),
    ]


def _world_link(location: Location) -> Fields | None:
    """Our own world hangs below the camera, since a frame has one parent and the camera's is the robot's to give."""
    header = location.info.header
    if location.world.frame != own_world(header.frame_id):
        return None
    link = header.frame_id, location.world.frame, location.info.axes @ inverse(location.pose)
    return tf_fields(header.nanoseconds, [link])


ROUTE_OUTPUTS = [*_outputs(metric=True), *_outputs(metric=False)]
WORLD_LINK: Output[Location] = Output("/tf", TF_MESSAGE, _world_link)
