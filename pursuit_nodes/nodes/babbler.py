"""The babbler node: images in, small random saccades out. It runs beside a pan_tilt_commander of its own."""

import threading
import time
from collections.abc import Callable
from functools import partial

from rclpy.node import Node

from pursuit_nodes.control.babbling.babbler import Babbler
from pursuit_nodes.control.drivers import DRIVERS, DriverSettings
from pursuit_nodes.errors import InputError
from pursuit_nodes.messages.camera_feed import CameraFeed, CameraSettings
from pursuit_nodes.messages.gaze import GazeOutputSettings, TwistSettings, twist_message
from pursuit_nodes.messages.types import Message
from pursuit_nodes.nodes.head_inputs import listen_to_head
from pursuit_nodes.nodes.pan_tilt_commander import PanTiltCommanderNode
from pursuit_nodes.nodes.process import spin
from pursuit_nodes.nodes.stage_node import StageNode

# Seconds.
DISCOVERY = 4.0  # Fast DDS repeats a missed announcement after 3
SUPERVISE_EVERY = 0.05
START_PATIENCE, PATIENCE = 10.0, 3.0
STEERING_TOPICS = ("gaze/twist", "pan_tilt/commanded")


def babble(
    babbler: Babbler, stop: threading.Event, show: Callable[[float], object]
) -> tuple[PanTiltCommanderNode, list[str]]:
    """Until the babbler is done or `stop` is set. Returns the commander, and what had to be assumed of the camera."""
    # Even the stop that a commander sends as it ends would disturb another's head, so look before making one.
    scout = Node("babbler_scout", start_parameter_services=False)
    try:
        if stop.wait(DISCOVERY):
            raise KeyboardInterrupt
        _check_alone(scout, own=0)
    finally:
        scout.destroy_node()
    commander = PanTiltCommanderNode(None)
    node = BabblerNode(babbler, commander, stop, show)
    spin([[node], [commander]], stop)
    if node.failure:
        raise node.failure
    if not babbler.done:
        raise KeyboardInterrupt
    return commander, node.status()[1]


def _check_alone(node: Node, own: int) -> None:
    for topic in STEERING_TOPICS:
        if node.count_publishers(topic) > own:
            name = node.resolve_topic_name(topic)
            raise InputError(f"another node publishes {name}: stop gaze_generator and pan_tilt_commander to babble")


class BabblerNode(StageNode):
    """Sets `stop` when the babbler is done, or with the `failure` that ended it. `show` is told the seconds so far."""

    STAGE = "babbler"

    def __init__(
        self, babbler: Babbler, commander: PanTiltCommanderNode, stop: threading.Event, show: Callable[[float], object]
    ) -> None:
        if not DRIVERS[commander.settings[DriverSettings].driver].tilts:
            raise InputError("babbling needs a head that pans and tilts; this driver only yaws")
        super().__init__(None)
        self.failure: InputError | None = None
        self._babbler, self._commander, self._stop, self._show = babbler, commander, stop, show
        self._twist = GazeOutputSettings(stamped_twist=commander.settings[TwistSettings].stamped_twist)
        self.outlet(self._twist.kind, "gaze/twist")
        self._give_up_at, self._pictured_at = time.monotonic() + START_PATIENCE, 0.0
        self._unreadable = ""
        listen_to_head(self, babbler.observe_head, babbler.observe_command)
        self.listen_to_camera_info(lambda info: self._feed.observe_info(info))
        self.listen_to_camera(self._on_image)
        self.steady_timer(SUPERVISE_EVERY, partial(self._or_fail, self._supervise))
        self.open()

    def restart(self) -> None:
        self._feed = CameraFeed(self.settings[CameraSettings], self.resolve_topic_name("image"))

    def status(self) -> tuple[str, list[str], dict[str, object]]:
        return "babbling", self._feed.remarks, {"seconds": self._babbler.elapsed}

    def _on_image(self, image: Message) -> None:
        now, before = self.now(), self._babbler.elapsed
        try:
            frame, info = self._feed.read(image, now)
        except InputError as error:
            self._unreadable = str(error)
            raise
        self._pictured_at, self._unreadable = time.monotonic(), ""

        def steer() -> None:
            rate = self._babbler.update(frame, info.sensor_time, info.camera, now)
            self.send("gaze/twist", twist_message(info.header, rate, self._twist))

        self._or_fail(steer)
        if self._babbler.elapsed > before:
            self._give_up_at = self._pictured_at + PATIENCE
        self.health.handled(info.header)

    def _supervise(self) -> None:
        _check_alone(self, own=1)
        self._show(self._babbler.elapsed)
        if self._babbler.done:
            self._stop.set()
        elif time.monotonic() > self._give_up_at:
            raise InputError(self._why_stalled())

    def _why_stalled(self) -> str:
        if time.monotonic() - self._pictured_at > PATIENCE / 2:
            silence = max(self._needed, key=lambda inlet: inlet.offered).why_silent()
            return f"no images: {self._unreadable or silence}"
        return "; ".join(self._commander.status()[1]) or "the commander sends nothing, or the clock stands still"

    def _or_fail(self, action: Callable[[], None]) -> None:
        try:
            action()
        except InputError as error:
            self.failure = self.failure or error
            self._stop.set()
