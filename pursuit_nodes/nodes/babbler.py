"""The babbler node: images in, small random saccades out. It runs beside a pan_tilt_commander of its own."""

import threading
import time
from collections.abc import Callable
from functools import partial

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, JointState

from pursuit_nodes.control.babbling.babbler import Babbler
from pursuit_nodes.control.drivers import DRIVERS, DriverSettings
from pursuit_nodes.errors import InputError
from pursuit_nodes.messages.camera_feed import CameraFeed
from pursuit_nodes.messages.gaze import GazeOutputSettings, TwistSettings, twist_fields
from pursuit_nodes.messages.head import stamped_angles
from pursuit_nodes.messages.lens import CameraSettings
from pursuit_nodes.nodes.camera_input import AnyImage, CameraInput
from pursuit_nodes.nodes.conversions import ros_type, to_ros
from pursuit_nodes.nodes.diagnostics import Status
from pursuit_nodes.nodes.pan_tilt_commander import PanTiltCommanderNode
from pursuit_nodes.nodes.process import spin
from pursuit_nodes.nodes.stage_node import StageNode
from pursuit_nodes.nodes.topics import advertise, info_topic

LOOK_AROUND_S = 4.0  # Fast DDS repeats a missed announcement after 3
SUPERVISE_PERIOD_S = 0.05
FIRST_PROGRESS_TIMEOUT_S, PROGRESS_TIMEOUT_S = 10.0, 3.0
STEERING_TOPICS = ("gaze/twist", "pan_tilt/commanded")


def babble(
    babbler: Babbler, stop: threading.Event, show: Callable[[float], object]
) -> tuple[PanTiltCommanderNode, list[str]]:
    """Until the babbler is done or `stop` is set. Returns the commander, and what had to be assumed of the camera."""
    # Even the stop that a commander sends as it ends would disturb another's head, so look before making one.
    scout = Node("babbler_scout", start_parameter_services=False)
    try:
        if stop.wait(LOOK_AROUND_S):
            raise KeyboardInterrupt
        _check_alone(scout, own=0)
    finally:
        scout.destroy_node()
    commander = PanTiltCommanderNode()
    node = BabblerNode(babbler, commander, stop, show)
    spin([[node], [commander]], stop)
    if node.failure:
        raise node.failure
    if not babbler.done:
        raise KeyboardInterrupt
    return commander, list(node.status().concerns)


def _check_alone(node: Node, own: int) -> None:
    for topic in STEERING_TOPICS:
        if node.count_publishers(topic) > own:
            name = node.resolve_topic_name(topic)
            raise InputError(f"another node publishes {name}: stop gaze_generator and pan_tilt_commander to babble")


class BabblerNode(StageNode):
    """Sets `stop` when the babbler is done, or with the `failure` that ended it. `show` is told the seconds so far."""

    def __init__(
        self, babbler: Babbler, commander: PanTiltCommanderNode, stop: threading.Event, show: Callable[[float], object]
    ) -> None:
        if not DRIVERS[commander.settings[DriverSettings].driver].tilts:
            raise InputError("babbling needs a head that pans and tilts; this driver only yaws")
        super().__init__("babbler")
        self.failure: InputError | None = None
        self._babbler, self._commander, self._stop, self._show = babbler, commander, stop, show
        self._twist = GazeOutputSettings(stamped_twist=commander.settings[TwistSettings].stamped_twist)
        self._twists = advertise(self, ros_type(self._twist.kind), "gaze/twist")
        self._give_up_at, self._pictured_at = time.monotonic() + FIRST_PROGRESS_TIMEOUT_S, 0.0
        self._unreadable = ""
        self.subscribe(JointState, "pan_tilt/measured", lambda m: babbler.observe_head(*stamped_angles(m)))
        self.subscribe(JointState, "pan_tilt/commanded", lambda m: babbler.observe_command(*stamped_angles(m)))
        self.subscribe(CameraInfo, info_topic(self), lambda m: self._feed.lens.observe_info(m), depth=1, lasting=True)
        CameraInput(self, self._on_image)
        self.steady_timer(SUPERVISE_PERIOD_S, partial(self._or_fail, self._supervise))
        self.start()

    def restart(self) -> None:
        self._feed = CameraFeed(self.settings[CameraSettings], self.resolve_topic_name("image"))

    def status(self) -> Status:
        return Status("babbling", self._feed.remarks, {"seconds": self._babbler.elapsed})

    def _on_image(self, image: AnyImage) -> None:
        now, before = self.now(), self._babbler.elapsed
        try:
            frame, info = self._feed.read(image, now)
        except InputError as error:
            self._unreadable = str(error)
            raise
        self._pictured_at, self._unreadable = time.monotonic(), ""

        def steer() -> None:
            rate = self._babbler.update(frame, info.sensor_time, info.camera, now)
            self._twists.publish(to_ros(self._twists.msg_type, twist_fields(info.header, rate, self._twist)))

        self._or_fail(steer)
        if self._babbler.elapsed > before:
            self._give_up_at = self._pictured_at + PROGRESS_TIMEOUT_S
        self.diagnostics.handled(info.header)

    def _supervise(self) -> None:
        _check_alone(self, own=1)
        self._show(self._babbler.elapsed)
        if self._babbler.done:
            self._stop.set()
        elif time.monotonic() > self._give_up_at:
            raise InputError(self._why_stalled())

    def _why_stalled(self) -> str:
        if time.monotonic() - self._pictured_at > PROGRESS_TIMEOUT_S / 2:
            silence = max(self.required, key=lambda each: each.offered).why_silent()
            return f"no images: {self._unreadable or silence}"
        concerns = dict.fromkeys(filter(None, self._commander.status().concerns))
        return "; ".join(concerns) or "the commander sends nothing, or the clock stands still"

    def _or_fail(self, action: Callable[[], None]) -> None:
        try:
            action()
        except InputError as error:
            self.failure = self.failure or error
            self._stop.set()
