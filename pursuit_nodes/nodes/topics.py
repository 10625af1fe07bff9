"""Publishers and subscriptions that agree with whatever is at the other end."""

import time
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from rclpy.subscription import Subscription, SubscriptionEventCallbacks
from sensor_msgs.msg import Image

from pursuit_nodes.messages.output import Output
from pursuit_nodes.nodes.conversions import ros_type, to_ros, type_name
from pursuit_nodes.nodes.dds import DDS_PROFILE
from pursuit_nodes.nodes.parameters import overrides
from pursuit_nodes.stages import GUARD, STAGES

Result = TypeVar("Result")

SILENT_S = 3.0
UNDISCOVERED = "_NODE_NAME_UNKNOWN_"  # what the middleware calls a node until it has heard its name


def is_remapped(node: Node, topic: str) -> bool:
    return bool(node.resolve_topic_name(topic) != node.resolve_topic_name(topic, only_expand=True))


def camera_topic(node: Node) -> str:
    """The raw image topic. Remapping `image` does not move `image/compressed`, and users remap it to either."""
    return str(node.resolve_topic_name("image")).removesuffix("/compressed")


def info_topic(node: Node) -> str:
    """Unless remapped, `camera_info` lies beside the image topic, as image_transport has it."""
    return "camera_info" if is_remapped(node, "camera_info") else camera_topic(node).rpartition("/")[0] + "/camera_info"


def advertise(node: Node, kind: Any, topic: str, depth: int = 2, latched: bool = False) -> Publisher:
    """Reliable, which every subscriber can hear, with a short queue."""
    qos = QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE)
    return node.create_publisher(kind, topic, qos, qos_overriding_options=_options(node, topic, "publisher"))


def _options(node: Node, topic: str, end: str) -> QoSOverridingOptions | None:
    prefix = f"qos_overrides.{node.resolve_topic_name(topic)}.{end}."
    overridden = any(name.startswith(prefix) for name in overrides(node))
    return QoSOverridingOptions.with_default_policies() if overridden else None


class OutputPublishers(Generic[Result]):
    """A publisher for each of `outputs`, which may be replaced by others on the same topics."""

    def __init__(self, node: Node, outputs: Sequence[Output[Result]]) -> None:
        self.outputs = outputs
        self.publishers = {output.topic: advertise(node, ros_type(output.kind), output.topic) for output in outputs}

    def publish(self, result: Result) -> None:
        for output in self.outputs:
            publisher = self.publishers[output.topic]
            if (not output.on_demand or publisher.get_subscription_count()) and (fields := output.fields(result)):
                publisher.publish(to_ros(publisher.msg_type, fields))


class Input:
    """A subscription that takes the reliability that its publishers offer, and can say why it hears nothing.

    Best effort would lose most large images, and reliable hears nothing from a best-effort publisher. Only facts that
    are `lasting` are fetched from a latched publisher: an old command must not be obeyed, let alone twice.
    """

    def __init__(
        self, node: Node, kind: type, topic: str, callback: Callable[[Any], object], depth: int, lasting: bool = False
    ) -> None:
        self.name = node.resolve_topic_name(topic)
        self._node, self._kind, self._topic, self._callback, self._lasting = node, kind, topic, callback, lasting
        self._options = _options(node, topic, "subscription")
        self._heard_at = time.monotonic()
        self._subscription = self._subscribe(QoSProfile(depth=depth, durability=DurabilityPolicy.VOLATILE))
        self.offered = self._ever_heard = False

    @property
    def silent(self) -> bool:
        return time.monotonic() - self._heard_at > SILENT_S

    def publishers(self) -> list[Any]:
        return self._node.get_publishers_info_by_topic(self.name)

    def queued(self) -> list[Any]:
        """Take what waits for the callback. The executor takes one message a turn, however slow the turns are."""
        subscription = self._subscription
        messages: list[Any] = []
        with subscription.handle:
            while len(messages) < subscription.qos_profile.depth:
                if (taken := subscription.handle.take_message(self._kind, False)) is None:
                    break
                messages.append(taken[0])
                self._heard_at, self._ever_heard = time.monotonic(), True
        return messages

    def match_qos(self) -> None:
        """Look at the publishers, and subscribe anew if they offer something else."""
        offers = [each.qos_profile for each in self.publishers() if each.topic_type == type_name(self._kind)]
        if offers and not self.offered:
            self._heard_at = time.monotonic()  # a publisher that has just come has not stopped
        self.offered = bool(offers)
        if not offers or self._options:
            return
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = self._lasting and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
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
        publishers, kind = self.publishers(), type_name(self._kind)
        if not publishers:
            known = self._node.get_topic_names_and_types()
            alike = [name for name, kinds in known if kind in kinds and self._comes_from_outside(name)]
            hint = f"remap it, perhaps to {' or '.join(alike[:3])}" if alike else "check its source and ROS_DOMAIN_ID"
            return f"nothing publishes {self.name}; {hint}"
        if all(each.topic_type != kind for each in publishers):
            return f"{self.name} is published as {publishers[0].topic_type}, not as {kind}"
        doing = "has stopped" if self._ever_heard else "has had nothing to send"
        cause = f"its publisher {publishers[0].node_name} {doing}, or the link drops its data"
        if self._kind is Image and publishers[0].qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT:
            cause += f" (Fast DDS loses large best-effort images, unless their publisher has the profile {DDS_PROFILE})"
        return f"{self.name} is silent: {cause}"

    def _comes_from_outside(self, topic: str) -> bool:
        names = {each.node_name for each in self._node.get_publishers_info_by_topic(topic)}
        return bool(names - {*STAGES, GUARD, UNDISCOVERED})

    def _subscribe(self, qos: QoSProfile) -> Subscription:
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self._node.create_subscription(
            self._kind, self._topic, self._receive, qos, event_callbacks=quiet, qos_overriding_options=self._options
        )

    def _receive(self, message: object) -> None:
        self._heard_at, self._ever_heard = time.monotonic(), True
        self._callback(message)
