"""The simulator node: a drone in a rendered forest, whose camera sits on a head that obeys the commands."""

import threading
import time

import numpy as np

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, inverse, pan_tilt
from pursuit_nodes.messages.camera_feed import OPTICAL_FRAME
from pursuit_nodes.messages.camera_info import info_message
from pursuit_nodes.messages.gaze import STATE
from pursuit_nodes.messages.head_model import BASE, HEAD, MARKERS, head_markers
from pursuit_nodes.messages.types import (
    CAMERA_INFO,
    FLOAT_ARRAY,
    IMAGE,
    JOINT_STATE,
    ODOMETRY,
    POINT,
    REGION,
    TF_MESSAGE,
    Message,
    build,
    head_message,
    image_message,
    odometry_message,
    tf_message,
    xyz,
)
from pursuit_nodes.nodes.stage_node import Links, StageNode
from pursuit_nodes.nodes.wiring import installed
from pursuit_nodes.parameters import SimulatorSettings
from pursuit_nodes.sim.flight import demo_flight
from pursuit_nodes.sim.head import SimulatedHead

TOPICS = {
    "image": IMAGE,
    "camera_info": CAMERA_INFO,
    "odom": ODOMETRY,
    "joint_states": JOINT_STATE,
    "target": REGION,
    "sim/depth": IMAGE,
    "sim/target": POINT,
    "sim/head": MARKERS,
    "/tf": TF_MESSAGE,
}
WORLD = "odom"
STATE_PERIOD = 0.02
SELECT_PERIOD = 1.0
TAKE_OFF_SECONDS = 1.5


class SimulatorNode(StageNode):
    """Runs on the wall clock. Frames are rendered on a thread of their own, so that the head hears commands at once."""

    STAGE = "simulator"

    def __init__(self, links: Links) -> None:
        super().__init__(links)
        self._sim = self.settings[SimulatorSettings]
        self._flight = demo_flight(self._sim.sim_width, self._sim.sim_width * 3 // 4)
        self._flight.view(0.0)  # which may have to compile
        self._topics = {topic: self.outlet(kind, topic) for topic, kind in TOPICS.items() if installed(kind)}
        self._lock, self._closing = threading.Lock(), threading.Event()
        self.listen(FLOAT_ARRAY, "pan_tilt/commands", self._on_command)
        self.listen(STATE, "gaze/state", self._on_state)
        self.steady_timer(STATE_PERIOD, self._publish_state)
        self.open()
        self._camera_thread = threading.Thread(target=self._film, daemon=True)
        self._camera_thread.start()

    def restart(self) -> None:
        self._head = SimulatedHead(delay=self._sim.sim_delay)
        self._take_off: float | None = None
        self._selected_at = 0.0

    def status(self) -> tuple[str, list[str], dict[str, object]]:
        return "hovering" if self._take_off is None else "flying", [], {}

    def close(self) -> None:
        self._closing.set()
        self._camera_thread.join()
        super().close()

    def _on_command(self, command: Message) -> None:
        if len(command.data) == 2:
            obey = self._head.command_position if self._sim.mode == "position" else self._head.command_velocity
            with self._lock:
                obey(self.now(), *command.data)

    def _on_state(self, state: Message) -> None:
        if state.data == "pursuing" and self._take_off is None:
            self._take_off = self.now()

    def _moment(self) -> tuple[int, float, tuple[float, float]]:
        """Now in nanoseconds, the time along the flight, and the head's angles."""
        nanoseconds = self.get_clock().now().nanoseconds
        now = nanoseconds / 1e9
        flown = 0.0 if self._take_off is None else max(now - self._take_off, 0.0)
        eased = flown**2 / (2 * TAKE_OFF_SECONDS) if flown < TAKE_OFF_SECONDS else flown - TAKE_OFF_SECONDS / 2
        with self._lock:
            return nanoseconds, eased, self._head.angles(now)

    def _publish_state(self) -> None:
        nanoseconds, flown, angles = self._moment()
        body = self._flight.body_pose(flown)
        self.send("joint_states", head_message(Header(nanoseconds, BASE), angles))
        self.send("odom", odometry_message(Header(nanoseconds, WORLD), BASE, body))
        if "/tf" in self._topics:
            links = [(WORLD, BASE, body), (BASE, HEAD, pan_tilt(*angles)), (HEAD, OPTICAL_FRAME, OPTICAL_TO_BODY)]
            self.send("/tf", tf_message(nanoseconds, links))

    def _film(self) -> None:
        due = time.monotonic()
        while not self._closing.wait(max(due - time.monotonic(), 0)):
            due = max(due + 1 / self._sim.sim_fps, time.monotonic())
            if self.enabled and self._topics["image"].get_subscription_count():
                self._publish_frame()

    def _publish_frame(self) -> None:
        nanoseconds, flown, angles = self._moment()
        header, pose = Header(nanoseconds, OPTICAL_FRAME), self._flight.body_pose(flown) @ pan_tilt(*angles)
        view = self._flight.view(flown, pose @ OPTICAL_TO_BODY)
        if self._take_off is None:
            self._prepare_take_off(view.target_box)
        self.send("camera_info", info_message(header, self._flight.camera))
        self.send("image", image_message(header, view.image))
        target = inverse(view.pose) @ np.append(self._flight.target_position(flown), 1)
        self.send("sim/target", build(POINT, header=header, point=xyz(target[:3])))
        if self._topics["sim/depth"].get_subscription_count():
            self.send("sim/depth", image_message(header, view.depth))
        if self._topics["sim/head"].get_subscription_count():
            self.send("sim/head", head_markers(nanoseconds))
        self.health.handled(header)

    def _prepare_take_off(self, box: tuple[float, float, float, float] | None) -> None:
        if not self._sim.sim_selects:
            self._take_off = self.now()
        elif box and time.monotonic() - self._selected_at > SELECT_PERIOD:
            self._selected_at = time.monotonic()
            x, y, width, height = map(round, box)
            self.send("target", build(REGION, x_offset=x, y_offset=y, width=width, height=height))
