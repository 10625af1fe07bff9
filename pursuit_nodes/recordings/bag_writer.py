"""Writing a ROS 2 MCAP bag."""

from pathlib import Path

from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from pursuit_nodes.interfaces import Message
from pursuit_nodes.recordings.typestore import TYPES

HUMBLE_METADATA = 8  # the newest version that every supported distribution reads


class BagWriter:
    """A topic appears with its first message. Close it whatever happens, and the bag opens."""

    def __init__(self, folder: Path, compressed: bool = False) -> None:
        self._writer = Writer(folder, version=HUMBLE_METADATA, storage_plugin=StoragePlugin.MCAP)  # type: ignore[arg-type]
        if compressed:  # by MCAP's own chunks: every reader unpacks those as it goes, and can still seek
            self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writer.open()
        self._connections: dict[str, Connection] = {}

    def write(self, topic: str, nanoseconds: int, message: Message) -> None:
        kind = message.__msgtype__
        self.write_serialised(topic, kind, nanoseconds, TYPES.serialize_cdr(message, kind))

    def write_serialised(self, topic: str, kind: str, nanoseconds: int, data: bytes | memoryview) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection("/" + topic.lstrip("/"), kind, typestore=TYPES)
        self._writer.write(self._connections[topic], nanoseconds, data)

    def close(self) -> None:
        self._writer.close()
