"""H.264 and H.265 packets in a bag, decoded to Image messages."""

from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace

import av

from pursuit_nodes.frames import MAX_SIDE_PX
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.recordings.recording import Event
from pursuit_nodes.recordings.typestore import image_message

LONGEST_REORDER_FRAMES = 64


class PacketDecoder:
    """Pictures come out under the stamps of their own packets, though the codec may hold some back.

    `earlier` packets are decoded only for the stream's parameters.
    """

    def __init__(self, codec: str, earlier: list[bytes]) -> None:
        self._context = av.CodecContext.create(codec, "r")
        self._context.options = {"max_pixels": str(MAX_SIDE_PX**2)}
        self._waiting: dict[int, tuple[Event, Header]] = {}
        self._count = 0
        for data in filter(None, earlier):
            list(self._pictures(av.Packet(data)))

    def decode(self, event: Event) -> Iterator[Event]:
        message = event.message
        if not hasattr(message, "header"):  # Foxglove's keeps the same two fields without one
            message = SimpleNamespace(header=SimpleNamespace(stamp=message.timestamp, frame_id=message.frame_id))
        packet = av.Packet(bytes(event.message.data))
        packet.pts = self._count = self._count + 1
        self._waiting[self._count] = event, Header.of(message)
        self._waiting.pop(self._count - LONGEST_REORDER_FRAMES, None)
        return self._pictures(packet) if packet.size else iter(())

    def flush(self) -> Iterator[Event]:
        return self._pictures(None)

    def _pictures(self, packet: av.Packet | None) -> Iterator[Event]:
        try:
            frames = self._context.decode(packet)  # type: ignore[attr-defined]
        except av.FFmpegError:  # packets before the first key frame, or damaged ones
            return
        for frame in frames:
            if frame.pts in self._waiting:
                event, header = self._waiting.pop(frame.pts)
                yield replace(event, message=image_message(header, frame.to_ndarray(format="bgr24")))
