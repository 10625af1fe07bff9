"""Publishers and subscriptions that agree with whatever is at the other end."""

import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from pursuit_nodes.errors import InputError
from pursuit_nodes.messages.types import CAMERA_INFO, IMAGE, Message
from pursuit_nodes.stages import STAGES

DDS_PROFILE = Path(__file__).with_name("fastdds.xml")
SILENT_SECONDS = 3.0
UNDISCOVERED = "_NODE_NAME_UNKNOWN_"  # what the middleware calls a node until it has heard its name


def ros_type(kind: str) -> Any:
    """The class of a type such as `sensor_msgs/msg/Image`."""
    package, folder, name = kind.split("/")
    try:
        return getattr(import_module(f"{package}.{folder}"), name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"{kind} is missing for {sys.executable}: install and source the package {package}") from error


def installed(kind: str) -> bool:
    try:
        ros_type(kind)
    except InputError:
        return False
    return True


def overrides(node: Node) -> dict[str, Any]:
    """The parameter values that the node was started with, declared or not."""
    return {name: parameter.value for name, parameter in node._parameter_overrides.items()}


def is_remapped(node: Node, topic: str) -> bool:
    return bool(node.resolve_topic_name(topic) != node.resolve_topic_name(topic, only_expand=True))


def camera_topic(node: Node) -> str:
    """The raw image topic. Remapping `image` does not move `image/compressed`, and users remap it to either."""
    return str(node.resolve_topic_name("image")).removesuffix("/compressed")


def info_topic(node: Node) -> str:
    """Unless remapped, `camera_info` lies beside the image topic, as image_transport has it."""
    return "camera_info" if is_remapped(node, "camera_info") else camera_topic(node).rpartition("/")[0] + "/camera_info"


def advertise(node: Node, kind: str, topic: str, depth: int = 2, latched: bool = False) -> Publisher:
    """Reliable, which every subscriber can hear, with a short queue."""
    qos = QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE)
    return node.create_publisher(ros_type(kind), topic, qos, qos_overriding_options=_options(node, topic, "publisher"))


def _options(node: Node, topic: str, end: str) -> QoSOverridingOptions | None:
    prefix = f"qos_overrides.{node.resolve_topic_name(topic)}.{end}."
    overridden = any(name.startswith(prefix) for name in overrides(node))
    return QoSOverridingOptions.with_default_policies() if overridden else None


class Inlet:
    """A subscription that takes the reliability that its publishers offer.

    Best effort would lose most large images, and reliable hears nothing from a best-effort publisher. Only facts that
    last are fetched from a latched publisher: an old command must not be obeyed, let alone twice.
    """

    def __init__(
        self, node: Node, kind: str, topic: str, callback: Callable[[Message], None], depth: int, raw: bool = False
    ) -> None:
        self.name = node.resolve_topic_name(topic)
        self._node, self._kind, self._topic, self._callback, self._raw = node, kind, topic, callback, raw
        self._options = _options(node, topic, "subscription")
        self._heard = time.monotonic()
        self._subscription = self._subscribe(QoSProfile(depth=depth, durability=DurabilityPolicy.VOLATILE))
        self.offered = self._ever_heard = False

    @property
    def silent(self) -> bool:
        return time.monotonic() - self._heard > SILENT_SECONDS

    def match(self) -> None:
        """Look at the publishers, and subscribe anew if they offer something else."""
        offers = [each.qos_profile for each in self._publishers() if each.topic_type == self._kind]
        if offers and not self.offered:
            self._heard = time.monotonic()  # a publisher that has just come has not stopped
        self.offered = bool(offers)
        if not offers or self._options:
            return
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        latched = latched and (self._kind == CAMERA_INFO or self._topic == "/tf_static")
        current = self._subscription.qos_profile
        wanted = QoSProfile(
            depth=current.depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        if (wanted.reliability, wanted.durability) != (current.reliability, current.durability):
            self._node.destroy_subscription(self._subscription)
            self._subscription = self._subscribe(wanted)

    def why_silent(self) -> str:
        publishers = self._publishers()
        if not publishers:
            known = self._node.get_topic_names_and_types()
            alike = [name for name, kinds in known if self._kind in kinds and self._comes_from_outside(name)]
            hint = f"remap it, perhaps to {' or '.join(alike[:3])}" if alike else "check its source and ROS_DOMAIN_ID"
            return f"nothing publishes {self.name}; {hint}"
        if all(each.topic_type != self._kind for each in publishers):
            return f"{self.name} is published as {publishers[0].topic_type}, not as {self._kind}"
        doing = "has stopped" if self._ever_heard else "has had nothing to send"
        cause = f"its publisher {publishers[0].node_name} {doing}, or the link drops its data"
        if self._kind == IMAGE and publishers[0].qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT:
            cause += f" (Fast DDS loses large best-effort images, unless their publisher has the profile {DDS_PROFILE})"
        return f"{self.name} is silent: {cause}"

    def _comes_from_outside(self, topic: str) -> bool:
        names = {each.node_name for each in self._node.get_publishers_info_by_topic(topic)}
        return bool(names - {*STAGES, UNDISCOVERED})

    def _publishers(self) -> list[Any]:
        return self._node.get_publishers_info_by_topic(self.name)

    def _subscribe(self, qos: QoSProfile) -> Subscription:
        return self._node.create_subscription(
            ros_type(self._kind),
            self._topic,
            self._receive,
            qos,
            raw=self._raw,
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            qos_overriding_options=self._options,
        )

    def _receive(self, message: Message) -> None:
        self._heard, self._ever_heard = time.monotonic(), True
        self._callback(message)
