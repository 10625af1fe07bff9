"""The simulator node: a drone in a rendered forest, which follows a script or the guard, with a camera on a head."""

import math
import threading
import time
from typing import NamedTuple

import numpy as np
from geometry_msgs.msg import TwistStamped
from std_msgs.msg import Float64MultiArray, String

from pursuit_nodes.geometry.frame_info import OPTICAL_FRAME, Header
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, inverse, pan_tilt
from pursuit_nodes.interfaces import CAMERA_INFO, IMAGE, JOINT_STATE, ODOMETRY, POINT, REGION, TF_MESSAGE, Fields, xyz
from pursuit_nodes.messages.camera_info import camera_info_fields
from pursuit_nodes.messages.depth import SCAN, laser_scan_fields
from pursuit_nodes.messages.flight import velocity_from
from pursuit_nodes.messages.head import head_fields
from pursuit_nodes.messages.head_model import BASE, HEAD, MARKERS, head_markers
from pursuit_nodes.messages.transforms import tf_fields
from pursuit_nodes.nodes.conversions import installed, ros_type, to_ros
from pursuit_nodes.nodes.diagnostics import Status
from pursuit_nodes.nodes.stage_node import StageNode
from pursuit_nodes.nodes.topics import advertise
from pursuit_nodes.obstacles.bearings import ANGLES_RAD
from pursuit_nodes.parameters import SimulatorSettings
from pursuit_nodes.recordings.pose_file import odometry_fields
from pursuit_nodes.sim.flight import demo_flight
from pursuit_nodes.sim.head import SimulatedHead
from pursuit_nodes.sim.walk import drone_behind, walk_flight

TOPICS = {
    "image": IMAGE,
    "camera_info": CAMERA_INFO,
    "odom": ODOMETRY,
    "joint_states": JOINT_STATE,
    "target": REGION,
    "sim/depth": IMAGE,
    "sim/scan": SCAN,
    "sim/target": POINT,
    "sim/head": MARKERS,
    "/tf": TF_MESSAGE,
}
WORLD = "odom"
STATE_PERIOD_S = 0.02
SELECT_PERIOD_S = 1.0
TAKE_OFF_S = 1.5


class Moment(NamedTuple):
    """`flown` is the time along the flight; `body` is 4x4, in the world; `angles` are the head's."""

    nanoseconds: int
    flown: float
    body: np.ndarray
    angles: tuple[float, float]


class SimulatorNode(StageNode):
    """Runs on the wall clock. Frames are rendered on a thread of their own, so that the head hears commands at once."""

    def __init__(self) -> None:
        super().__init__("simulator")
        self._sim = self.settings[SimulatorSettings]
        world = walk_flight if self._sim.sim_piloted else demo_flight
        self._flight = world(self._sim.sim_width, self._sim.sim_width * 3 // 4)
        self._flight.view(0.0)  # which may have to compile
        self._topics = {
            topic: advertise(self, ros_type(kind), topic) for topic, kind in TOPICS.items() if installed(kind)
        }
        self._lock, self._closing = threading.Lock(), threading.Event()
        self.subscribe(Float64MultiArray, "pan_tilt/commands", self._on_command)
        self.subscribe(String, "gaze/state", self._on_state)
        if self._sim.sim_piloted:
            self.subscribe(TwistStamped, "flight/cmd_vel", self._on_velocity)
        self.steady_timer(STATE_PERIOD_S, lambda: self._publish_state(self._moment()))
        self.start()
        self._camera_thread = threading.Thread(target=self._film, daemon=True)
        self._camera_thread.start()

    def restart(self) -> None:
        self._head = SimulatedHead(delay=self._sim.sim_delay)
        self._drone = drone_behind(self._flight) if self._sim.sim_piloted else None
        self._take_off: float | None = None
        self._selected_at = 0.0

    def status(self) -> Status:
        return Status("hovering" if self._take_off is None else "flying")

    def destroy_node(self) -> None:
        self._closing.set()
        self._camera_thread.join()
        super().destroy_node()

    def _on_command(self, command: Float64MultiArray) -> None:
        if len(command.data) == 2:
            obey = self._head.command_position if self._sim.mode == "position" else self._head.command_velocity
            with self._lock:
                obey(self.now(), *command.data)

    def _on_velocity(self, command: TwistStamped) -> None:
        ahead, left, _, yaw_rate = velocity_from(command.twist)
        with self._lock:
            if self._drone:
                self._drone.command(self.now(), ahead, left, yaw_rate)

    def _on_state(self, state: String) -> None:
        if state.data == "pursuing" and self._take_off is None:
            self._take_off = self.now()

    def _moment(self) -> Moment:
        with self._lock:
            nanoseconds = self.get_clock().now().nanoseconds
            now, start = nanoseconds / 1e9, self._take_off or math.inf
            if self._drone:
                self._drone.take_off(start)
                start += TAKE_OFF_S  # the walker waits for the drone's climb
            flown = max(now - start, 0.0)
            eased = flown**2 / (2 * TAKE_OFF_S) if flown < TAKE_OFF_S else flown - TAKE_OFF_S / 2
            body = self._drone.pose(now) if self._drone else self._flight.body_pose(eased)
            return Moment(nanoseconds, eased, body, self._head.angles(now))

    def _publish(self, topic: str, fields: Fields) -> None:
        self._topics[topic].publish(to_ros(self._topics[topic].msg_type, fields))

    def _publish_state(self, moment: Moment) -> None:
        nanoseconds, _, body, angles = moment
        self._publish("joint_states", head_fields(Header(nanoseconds, BASE), angles))
        self._publish("odom", odometry_fields(Header(nanoseconds, WORLD), BASE, body))
        if "/tf" in self._topics:
            links = [(WORLD, BASE, body), (BASE, HEAD, pan_tilt(*angles)), (HEAD, OPTICAL_FRAME, OPTICAL_TO_BODY)]
            self._publish("/tf", tf_fields(nanoseconds, links))

    def _film(self) -> None:
        due = time.monotonic()
        while not self._closing.wait(max(due - time.monotonic(), 0)):
            due = max(due + 1 / self._sim.sim_fps, time.monotonic())
            if self.enabled and self._topics["image"].get_subscription_count():
                self._publish_frame()

    def _publish_frame(self) -> None:
        nanoseconds, flown, body, angles = moment = self._moment()
        self._publish_state(moment)
        header = Header(nanoseconds, OPTICAL_FRAME)
        view = self._flight.view(flown, body @ pan_tilt(*angles) @ OPTICAL_TO_BODY)
        if self._take_off is None:
            self._prepare_take_off(view.target_box)
        self._publish("camera_info", camera_info_fields(header, self._flight.camera))
        self._publish("image", {"header": header, "pixels": view.image})
        target = inverse(view.pose) @ np.append(self._flight.target_position(flown), 1)
        self._publish("sim/target", {"header": header, "point": xyz(target[:3])})
        if self._topics["sim/depth"].get_subscription_count():
            self._publish("sim/depth", {"header": header, "pixels": view.depth})
        if self._topics["sim/scan"].get_subscription_count():
            ranges = self._flight.scan(flown, body, ANGLES_RAD)
            self._publish("sim/scan", laser_scan_fields(Header(nanoseconds, BASE), ANGLES_RAD[0], ranges))
        if self._topics["sim/head"].get_subscription_count():
            self._publish("sim/head", head_markers(nanoseconds))
        self.diagnostics.handled(header)

    def _prepare_take_off(self, box: tuple[float, float, float, float] | None) -> None:
        if not self._sim.sim_selects:
            self._take_off = self.now()
        elif box and time.monotonic() - self._selected_at > SELECT_PERIOD_S:
            self._selected_at = time.monotonic()
            x, y, width, height = map(round, box)
            self._publish("target", {"x_offset": x, "y_offset": y, "width": width, "height": height})
