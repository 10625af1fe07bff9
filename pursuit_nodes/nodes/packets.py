"""What one stage hands the next, in a standard message: `format` outlines it in JSON, and `data` holds its arrays."""

import json
from dataclasses import dataclass, fields, is_dataclass
from importlib import import_module
from typing import Any

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import FrameInfo
from pursuit_nodes.geometry.navigation import NavState
from pursuit_nodes.messages.types import COMPRESSED_IMAGE, TYPES, Message, build, serialise

LARGE = 2**20  # bytes, above which a picture is left in the message, read-only


@dataclass(frozen=True)
class Packet:
    """A stage's result, with what later stages need to know of its picture."""

    info: FrameInfo
    content: Any
    nav: NavState | None = None


def pack(packet: Packet) -> bytes:
    """A serialised CompressedImage. A frame is copied once, as each copy of a large one costs a millisecond."""
    parts: list[np.ndarray] = []

    def described(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            start = sum(map(len, parts))
            parts.append(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
            return {"array": [start, start + value.nbytes, value.dtype.str, value.shape]}
        if is_dataclass(value):
            values = {entry.name: getattr(value, entry.name) for entry in fields(value)}
            return {"class": f"{type(value).__module__}:{type(value).__name__}", "fields": values}
        return value.item()

    empty = serialise(build(COMPRESSED_IMAGE, header=packet.info.header, format=json.dumps(packet, default=described)))
    length = np.uint32(sum(map(len, parts))).tobytes()  # of `data`, the last field
    return b"".join([empty[: -len(length)], length, *(part.data for part in parts)])


def unpack(data: bytes) -> Packet:
    def rebuilt(entry: dict[str, Any]) -> Any:
        if entry.keys() == {"array"}:
            start, end, dtype, shape = entry["array"]
            array = np.frombuffer(message.data[start:end], dtype).reshape(shape)
            return array if array.nbytes > LARGE and array.dtype == np.uint8 else array.copy()
        if entry.keys() != {"class", "fields"}:
            return entry
        module, name = entry["class"].split(":")
        kind: Any = getattr(import_module(module), name) if module.startswith("pursuit_nodes.") else None
        if not (isinstance(kind, type) and is_dataclass(kind)):
            raise TypeError(f"{entry['class']} is no stage's result")
        return kind(**{key: _tupled(value) for key, value in entry["fields"].items()})

    message: Message = TYPES.deserialize_cdr(data, COMPRESSED_IMAGE)
    try:
        packet = json.loads(message.format, object_hook=rebuilt)
        if not isinstance(packet, Packet):
            raise TypeError("it holds no stage's result")
        return packet
    except (ImportError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"a packet cannot be read; do all nodes run the same release? ({error})") from error


def _tupled(value: Any) -> Any:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value
