"""A ROS 1 or ROS 2 bag as a Recording."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, count, islice
from pathlib import Path
from typing import TYPE_CHECKING

import zstandard
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pursuit_nodes.errors import InputError
from pursuit_nodes.frames import MAX_MESSAGE_BYTES
from pursuit_nodes.interfaces import DETECTIONS, TF_MESSAGE, Message
from pursuit_nodes.recordings.bag_files import ALL_TIME, DAMAGE, Topic, open_bag_file
from pursuit_nodes.recordings.recording import MARGIN_NS, Event, Recording
from pursuit_nodes.recordings.topic_choice import choose_topics
from pursuit_nodes.recordings.typestore import TYPES

if TYPE_CHECKING:
    from pursuit_nodes.recordings.video_packets import PacketDecoder

CODECS = {"h264": "h264", "x264": "h264", "h.264": "h264", "h265": "hevc", "x265": "hevc", "hevc": "hevc"}
# A start code, then the header of an IDR unit, or in H.265 of a BLA or CRA one too.
KEY_FRAME_UNITS = {"h264": re.compile(rb"\0\0\x01[\x25\x45\x65]"), "hevc": re.compile(rb"\0\0\x01[\x20-\x2b]")}
MOST_PADDING_BYTES = 16  # rclpy's serialize_message pads for empty arrays, and rosbags refuses what is left over
# For bags recorded before Iron, which hold no definitions. PX4's is that of v1.14 and later.
KNOWN_FIELDS = {
    "px4_msgs/msg/VehicleOdometry": "uint64 timestamp; uint64 timestamp_sample; uint8 pose_frame; float32[3] position;"
    "float32[4] q; uint8 velocity_frame; float32[3] velocity; float32[3] angular_velocity;"
    "float32[3] position_variance; float32[3] orientation_variance; float32[3] velocity_variance;"
    "uint8 reset_counter; int8 quality",
    "tello_msgs/msg/FlightData": "std_msgs/Header header; string raw; uint8 sdk; int32[3] angles; int32 vgx; int32 vgy;"
    "int32 vgz; int32[5] gauges; float32 baro; int32 time; float32[3] accelerations; int32[4] mission_pad",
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
        self.origin = min(file.origin for file in self._files if file.origin is not None)
        self._span, self._decoded_from, self._first_number = ALL_TIME, 0, 0

    def select(self, start: float, end: float | None) -> None:
        times = self._times("image")
        numbers = self._selected(times, start, end)
        self._span = range(times[numbers[0]], times[numbers[-1]] + 1)
        self._decoded_from = self._key_frame_before(numbers[0], times)
        self._first_number = bisect_left(times, self._decoded_from)

    def events(self) -> Iterator[Event]:
        first = max(min(self._decoded_from, self._span.start - MARGIN_NS), 0)
        around = range(first, min(self._span.stop + MARGIN_NS, ALL_TIME.stop))
        numbers, packets = count(self._first_number), None
        for event in chain(self._lasting_before(first), self.read(self.sources, around)):
            if event.topic != "image":
                yield event
            elif event.nanoseconds >= self._decoded_from:
                pictures: Iterable[Event] = [event := replace(event, number=next(numbers))]
                if codec := _codec_of(event.message):
                    packets = packets or self._packet_decoder(codec)
                    pictures = packets.decode(event) if event.nanoseconds < self._span.stop else ()
                yield from (picture for picture in pictures if picture.nanoseconds in self._span)
        if packets:
            yield from (picture for picture in packets.flush() if picture.nanoseconds in self._span)

    def read(self, sources: Mapping[str, str], span: range = ALL_TIME) -> Iterator[Event]:
        """The messages of the topics that are the values of `sources`, each as an event named by its key."""
        readers = {name: (role, _deserialiser(self.topics[name])) for role, name in sources.items()}
        for file in self._files:
            try:
                for name, nanoseconds, data in file.messages(readers, span):
                    role, deserialise = readers[name]
                    try:
                        message = deserialise(_unpacked(data))
                    except (SerdeError, *DAMAGE):
                        self.remark(f"damaged messages on {name} were left out")
                    else:
                        yield Event(role, nanoseconds, message)
            except DAMAGE:
                self.remark("the bag is cut short or damaged; it was read up to there")

    def _times(self, role: str) -> list[int]:
        return sorted(time for file in self._files for time in file.times(self.sources[role]))

    def _lasting_before(self, time: int) -> Iterator[Event]:
        """What was said once before `time` and still holds: static transforms, and the last calibration."""
        for role in ("/tf_static", "camera_info"):
            if time and role in self.sources and (earlier := [each for each in self._times(role) if each < time]):
                span = range(earlier[0 if role == "/tf_static" else -1], earlier[-1] + 1)
                yield from (replace(event, nanoseconds=time) for event in self.read({role: self.sources[role]}, span))

    def _key_frame_before(self, number: int, times: list[int]) -> int:
        """When the last picture that decodes by itself was recorded, up to picture `number`."""
        back = 0
        while back < number:
            events = self.read({"image": self.camera_topic}, range(times[number - back], times[number] + 1))
            if keys := [event.nanoseconds for event in events if _is_key_frame(event.message)]:
                return keys[-1]
            back = 2 * back + 16
        return times[0]

    def _packet_decoder(self, codec: str) -> "PacketDecoder":
        from pursuit_nodes.recordings.video_packets import PacketDecoder  # FFmpeg is slow to load

        # Some cameras send the stream's parameters only with their first picture.
        skipped = islice(self.read({"image": self.camera_topic}), 1 if self._first_number else 0)
        return PacketDecoder(codec, [bytes(event.message.data) for event in skipped])


def _is_key_frame(message: Message) -> bool:
    codec = _codec_of(message)
    return not codec or bool(KEY_FRAME_UNITS[codec].search(bytes(message.data)))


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
    if kind not in TYPES.types or (kind == DETECTIONS and topic.definition):
        # A store of its own, since another bag may define another version of the type.
        store = get_typestore(Stores.ROS2_JAZZY)
        text = topic.definition or KNOWN_FIELDS[kind].replace(";", "\n")
        store.register({key: value for key, value in get_types_from_msg(text, kind).items() if key not in store.types})
    if topic.ros1:
        return lambda data: store.deserialize_cdr(store.ros1_to_cdr(data, kind), kind)

    def deserialise(data: bytes, padding: int = MOST_PADDING_BYTES) -> Message:
        try:
            return store.deserialize_cdr(data, kind)
        except SerdeError:
            if not padding:
                raise
            return deserialise(data[:-4], padding - 4)

    return deserialise
