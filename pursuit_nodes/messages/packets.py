"""Packets between processes, as a UInt8MultiArray. Its two labels are a tag and a JSON outline; `data` holds arrays."""

import json
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, get_args, get_type_hints

import numpy as np

from pursuit_nodes.depth.paper.packets import BankEnergy, DbnDepth
from pursuit_nodes.depth.plane_sweep.packets import Energy, RawDepth
from pursuit_nodes.errors import InputError
from pursuit_nodes.interfaces import Fields, Message
from pursuit_nodes.obstacles.situation import Situation
from pursuit_nodes.packet import Packet
from pursuit_nodes.tracking.packets import Fixation, MotionCode

VERSION = 1  # rises with any change to the fields of a packet or its contents
CONTENTS = {
    "none": type(None),
    "motion_code": MotionCode,
    "fixation": Fixation,
    "energy": Energy,
    "raw_depth": RawDepth,
    "paper_energy": BankEnergy,
    "paper_raw_depth": DbnDepth,
    "situation": Situation,
}
TAGS = {kind: f"pursuit_nodes/{name}/{VERSION}" for name, kind in CONTENTS.items()}
LARGE_BYTES = 2**20  # above which a picture is left in the message

_hints = cache(get_type_hints)


def packet_fields(packet: Packet) -> Fields:
    parts: list[np.ndarray] = [np.empty(0, np.uint8)]

    def outlined(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            start = sum(map(len, parts))
            parts.append(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
            return {"array": [start, start + value.nbytes, value.dtype.str, value.shape]}
        return (
            {entry.name: getattr(value, entry.name) for entry in fields(value)} if is_dataclass(value) else value.item()
        )

    labels = TAGS[type(packet.content)], json.dumps(packet, default=outlined)
    return {"layout": {"dim": [{"label": label} for label in labels]}, "data": np.concatenate(parts)}


def packet_from(message: Message) -> Packet:
    def rebuilt(hint: Any, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(rebuilt(Any, item) for item in value)
        if not isinstance(value, dict):
            return value
        if "array" in value:
            start, end, dtype, shape = value["array"]
            array = np.frombuffer(memoryview(message.data)[start:end], dtype).reshape(shape)
            return array if array.nbytes > LARGE_BYTES and array.dtype == np.uint8 else array.copy()
        kind: Any = next(filter(is_dataclass, (hint, *get_args(hint))), None)
        hints = _hints(kind) | {"content": content}
        return kind(**{name: rebuilt(hints[name], inner) for name, inner in value.items()})

    try:
        tag, outline = (dimension.label for dimension in message.layout.dim)
        content = {tag: kind for kind, tag in TAGS.items()}[tag]
        return rebuilt(Packet, dict(json.loads(outline)))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"a packet cannot be read; do all nodes run the same release? ({error})") from error
