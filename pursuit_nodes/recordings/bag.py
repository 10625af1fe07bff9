"""A ROS 1 or ROS 2 bag as a Recording."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import zstandard
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pursuit_nodes.errors import InputError
from pursuit_nodes.frames import MAX_MESSAGE_BYTES
from pursuit_nodes.interfaces import TF_MESSAGE, Message
from pursuit_nodes.recordings.bag_files import DAMAGE, Topic, open_bag_file
from pursuit_nodes.recordings.recording import Event, Recording
from pursuit_nodes.recordings.topic_choice import choose_topics
from pursuit_nodes.recordings.typestore import TYPES

CODECS = {"h264": "h264", "x264": "h264", "h.264": "h264", "h265": "hevc", "x265": "hevc", "hevc": "hevc"}
# For bags recorded before Iron, which hold no definitions. PX4's is that of v1.14 and later.
KNOWN_FIELDS = {
    "px4_msgs/msg/VehicleOdometry": "uint64 timestamp; uint64 timestamp_sample; uint8 pose_frame; float32[3] position;"
    "float32[4] q; uint8 velocity_frame; float32[3] velocity; float32[3] angular_velocity;"
    "float32[3] position_variance; float32[3] orientation_variance; float32[3] velocity_variance;"
    "uint8 reset_counter; int8 quality",
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": "std_msgs/Header header; int32 width; int32 height;"
    "string encoding; uint64 pts; uint8 flags; bool is_bigendian; uint8[] data",
    "foxglove_msgs/msg/CompressedVideo": "builtin_interfaces/Time timestamp; string frame_id; uint8[] data;"
    "string format",
}


class Bag(Recording):
    """The bag in these files, in order. `chosen` names the topic for some of our inputs; the rest are found."""

    def __init__(self, name: str, paths: list[Path], chosen: Mapping[str, str], stack: ExitStack) -> None:
        super().__init__()
        self._files = []
        for path in paths:
            try:
                self._files.append(open_bag_file(path, stack))
            except InputError as error:
                if not self._files:
                    raise
                self.remark(f"left out: {error}")
        self.topics: dict[str, Topic] = {}
        for topic in (topic for file in self._files for topic in file.topics):
            earlier = self.topics[topic.name].count if topic.name in self.topics else 0
            self.topics[topic.name] = replace(topic, kind=_full_name(topic.kind), count=topic.count + earlier)
        self.sources = choose_topics(self.topics, chosen, name)
        self.camera_topic = self.sources["image"]
        self.frame_count = self.topics[self.camera_topic].count

    def events(self) -> Iterator[Event]:
        packets = None
        for event in self.read(self.sources):
            if event.topic != "image" or not (codec := _codec_of(event.message)):
                yield event
                continue
            if packets is None:
                from pursuit_nodes.recordings.video_packets import PacketDecoder  # FFmpeg is slow to load

                packets = PacketDecoder(codec)
            yield from packets.decode(event)
        if packets:
            yield from packets.flush()

    def read(self, sources: Mapping[str, str]) -> Iterator[Event]:
        """The messages of the topics that are the values of `sources`, each as an event named by its key."""
        readers = {name: (role, _deserialiser(self.topics[name])) for role, name in sources.items()}
        for file in self._files:
            try:
                for name, nanoseconds, data in file.messages(readers):
                    role, deserialise = readers[name]
                    try:
                        message = deserialise(_unpacked(data))
                    except (SerdeError, *DAMAGE):
                        self.remark(f"damaged messages on {name} were left out")
                    else:
                        yield Event(role, nanoseconds, message)
            except DAMAGE:
                self.remark("the bag is cut short or damaged; it was read up to there")


def _codec_of(message: Message) -> str | None:
    """The codec of a video packet; None for a still picture."""
    form = (getattr(message, "format", None) or getattr(message, "encoding", "")).lower()
    return next((codec for word, codec in CODECS.items() if word in form), None)


def _full_name(kind: str) -> str:
    package, *_, name = kind.split("/") if "/" in kind else ("", kind)
    return TF_MESSAGE if name == "tfMessage" else f"{package}/msg/{name}"


def _unpacked(data: bytes) -> bytes:
    if data[:4] != zstandard.FRAME_HEADER:
        return data
    if zstandard.frame_content_size(data) > MAX_MESSAGE_BYTES:
        raise ValueError("the message is too large")
    return zstandard.decompress(data, MAX_MESSAGE_BYTES)


def _deserialiser(topic: Topic) -> Callable[[bytes], Message]:
    store, kind = TYPES, topic.kind
    if kind not in TYPES.types:
        # A store of its own, since another bag may define another version of the type.
        store = get_typestore(Stores.ROS2_JAZZY)
        text = topic.definition or KNOWN_FIELDS[kind].replace(";", "\n")
        store.register({key: value for key, value in get_types_from_msg(text, kind).items() if key not in TYPES.types})
    if topic.ros1:
        return lambda data: store.deserialize_cdr(store.ros1_to_cdr(data, kind), kind)
    return lambda data: store.deserialize_cdr(data, kind)
