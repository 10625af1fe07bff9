"""The files that bags are stored in: MCAP, sqlite3 and ROS 1.

Each is read by itself, without `metadata.yaml`, which a recorder that lost power never wrote.
"""

import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from struct import error as StructError  # noqa: N812
from tempfile import TemporaryDirectory
from typing import Any, Protocol

import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.reader import NonSeekingReader, SeekingReader
from mcap.records import Channel, MessageIndex, Schema
from rosbags import rosbag1

from pursuit_nodes.errors import InputError
from pursuit_nodes.frames import MAX_MESSAGE_BYTES

SUFFIXES = (".mcap", ".db3", ".bag", ".bag.active", ".mcap.zstd", ".db3.zstd")
ALL_TIME = range(2**63 - 1)  # nanoseconds
MCAP_PREFIX_BYTES = 9  # a record's opcode and length
MCAP_MAGIC = b"\x89MCAP0\r\n"
DAMAGE = (
    McapError,
    StructError,
    sqlite3.DatabaseError,
    rosbag1.ReaderError,
    zstandard.ZstdError,
    ValueError,
    AssertionError,
)

RawMessage = tuple[str, int, bytes]  # topic, nanoseconds when recorded, serialised message


@dataclass(frozen=True)
class Topic:
    """`definition` is the message's text, where the bag holds it."""

    name: str
    kind: str
    count: int
    ros1: bool = False
    definition: str = ""


class BagFile(Protocol):
    """Times are when messages were recorded, in nanoseconds. `origin` is the first; None without any message."""

    topics: list[Topic]
    origin: int | None

    def times(self, name: str) -> Sequence[int]:
        """Of a topic's messages, in any order, without reading them."""

    def messages(self, names: Collection[str], span: range) -> Iterator[RawMessage]: ...


def open_bag_file(path: Path, stack: ExitStack) -> BagFile:
    """Open one file of a bag; it stays open as long as `stack`."""
    try:
        if path.suffix == ".zstd":
            return PackedFile(path)
        if path.suffix == ".mcap":
            return McapFile(path)
        return SqliteFile(path, stack) if path.suffix == ".db3" else Ros1File(path, stack)
    except DAMAGE as error:
        cause = str(error) or "it ends too early"
        if ".bag" in path.suffixes and "index" in cause:
            cause = "it has no index, as after a power loss; `rosbag reindex` mends that"
        raise InputError(f"{path.name} is damaged or is no bag: {cause}") from error


class PackedFile:
    """A file compressed as a whole. It is unpacked anew for each reading, so that one part at a time takes up disk."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._unpacked() as file:
            self.topics, self.origin = file.topics, file.origin
            self._times = _no_times() | {topic.name: array("q", file.times(topic.name)) for topic in file.topics}

    def times(self, name: str) -> Sequence[int]:
        return self._times[name]

    def messages(self, names: Collection[str], span: range) -> Iterator[RawMessage]:
        if any(time in span for name in names for time in self._times[name]):
            with self._unpacked() as file:
                yield from file.messages(names, span)

    @contextmanager
    def _unpacked(self) -> Iterator[BagFile]:
        with ExitStack() as stack:
            path = Path(stack.enter_context(TemporaryDirectory())) / self._path.stem
            with self._path.open("rb") as source, path.open("wb") as unpacked:
                zstandard.ZstdDecompressor().copy_stream(source, unpacked)
            yield open_bag_file(path, stack)


class McapFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            if file.read(len(MCAP_MAGIC)) != MCAP_MAGIC:
                raise ValueError("it does not start as an MCAP file does")
            file.seek(-len(MCAP_MAGIC), 2)
            finished = file.read() == MCAP_MAGIC
            file.seek(0)
            summary = SeekingReader(file).get_summary() if finished else None
        self._indexed = bool(summary and summary.statistics and summary.channels and summary.chunk_indexes)
        self._chunks = summary.chunk_indexes if summary else []
        self._scanned = _no_times()
        self.origin: int | None = min((chunk.message_start_time for chunk in self._chunks), default=None)
        if self._indexed and summary and summary.statistics:
            counts = summary.statistics.channel_message_counts
            channels = {key: (summary.schemas.get(c.schema_id), c) for key, c in summary.channels.items()}
        else:
            counts, channels = defaultdict(int), {}
            with suppress(*DAMAGE):  # what was written before the cut is good
                for schema, channel, time, _ in self._records(None, ALL_TIME):
                    channels[channel.id] = schema, channel
                    counts[channel.id] += 1
                    self._scanned[channel.topic].append(time)
            self.origin = min(map(min, self._scanned.values()), default=None)
        self._names = {key: channel.topic for key, (_, channel) in channels.items()}
        self.topics = [
            Topic(
                channel.topic,
                schema.name,
                counts.get(key, 0),
                channel.message_encoding == "ros1",
                schema.data.decode() if schema.encoding.endswith("msg") else "",
            )
            for key, (schema, channel) in channels.items()
            if schema and channel.message_encoding in ("cdr", "ros1")
        ]

    def times(self, name: str) -> Sequence[int]:
        if not self._indexed:
            return self._scanned[name]
        if not all(chunk.message_index_offsets for chunk in self._chunks):  # a writer may leave these out
            return [time for _, time, _ in self.messages([name], ALL_TIME)]
        times: list[int] = []
        with self._path.open("rb") as file:
            for key, offset in (entry for chunk in self._chunks for entry in chunk.message_index_offsets.items()):
                if self._names.get(key) == name:
                    file.seek(offset + MCAP_PREFIX_BYTES)
                    times += (time for time, _ in MessageIndex.read(ReadDataStream(file)).records)
        return times

    def messages(self, names: Collection[str], span: range) -> Iterator[RawMessage]:
        return ((channel.topic, time, data) for _, channel, time, data in self._records(names, span))

    def _records(
        self, names: Collection[str] | None, span: range
    ) -> Iterator[tuple[Schema | None, Channel, int, bytes]]:
        with self._path.open("rb") as file:
            reader = (SeekingReader if self._indexed else NonSeekingReader)(file, record_size_limit=MAX_MESSAGE_BYTES)
            order = self._indexed
            found = reader.iter_messages(names, log_time_order=order, starting_at=span.start, ending_before=span.stop)
            for schema, channel, message in found:
                yield schema, channel, message.log_time, message.data


class SqliteFile:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        # A write-ahead log holds the last messages before a crash; without one the folder may be read-only.
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        database = sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True, check_same_thread=False)
        self._database = stack.enter_context(closing(database))
        query = self._database.execute
        query("PRAGMA writable_schema = ON")  # lets a file that was cut short be read up to the cut
        definitions = {}
        with suppress(sqlite3.DatabaseError):  # the table is there from Iron on
            rows = query("SELECT topic_type, encoding, encoded_message_definition FROM message_definitions")
            definitions = {kind: text for kind, encoding, text in rows if encoding == "ros2msg"}
        listed = query("SELECT id, name, type FROM topics").fetchall()
        self._names, self._times = {key: name for key, name, _ in listed}, _no_times()
        with suppress(sqlite3.DatabaseError):
            for key, time in query("SELECT topic_id, timestamp FROM messages ORDER BY id"):
                self._times[self._names.get(key, "")].append(time)
        self.origin = min(map(min, self._times.values()), default=None)
        kinds = {name: kind for _, name, kind in listed}
        self.topics = [
            Topic(n, kind, len(self._times[n]), False, definitions.get(kind, "")) for n, kind in kinds.items()
        ]
        self._order = "timestamp"
        try:
            query("SELECT count(*) FROM (SELECT timestamp FROM messages ORDER BY timestamp)").fetchall()
        except sqlite3.DatabaseError:
            self._order = "id"

    def times(self, name: str) -> Sequence[int]:
        return self._times[name]

    def messages(self, names: Collection[str], span: range) -> Iterator[RawMessage]:
        column = "timestamp" if self._order == "timestamp" else "+timestamp"  # the plus keeps a damaged index unused
        keys = ",".join(str(key) for key, name in self._names.items() if name in names)
        rows = self._database.execute(
            f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({keys}) "
            f"AND {column} BETWEEN {span[0]} AND {span[-1]} ORDER BY {self._order}"
        )
        return ((self._names[key], time, data) for key, time, data in rows)


class Ros1File:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._reader = stack.enter_context(rosbag1.Reader(path))
        self.topics = [Topic(c.topic, c.msgtype, c.msgcount, True, c.msgdef.data) for c in self._reader.connections]
        self.origin = self._reader.start_time if self._reader.message_count else None

    def times(self, name: str) -> Sequence[int]:
        return [entry.time for c in self._reader.connections if c.topic == name for entry in self._reader.indexes[c.id]]

    def messages(self, names: Collection[str], span: range) -> Iterator[RawMessage]:
        wanted = [connection for connection in self._reader.connections if connection.topic in names]
        found = self._reader.messages(wanted, span.start, span.stop) if wanted else ()
        return ((connection.topic, time, data) for connection, time, data in found)


def _no_times() -> defaultdict[str, Any]:
    return defaultdict(lambda: array("q"))
