"""What one stage hands the next, as the bytes of a standard message: named arrays in the safetensors format."""

import json
from dataclasses import dataclass, fields, is_dataclass
from importlib import import_module
from typing import Any

import numpy as np
import safetensors.numpy

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.navigation import Fix
from pursuit_nodes.recordings.camera_feed import Shot

FORMAT = "safetensors; pursuit_nodes packet"


@dataclass(frozen=True)
class Packet:
    """A stage's result, with what later stages need to know of its picture."""

    shot: Shot
    content: Any
    fix: Fix | None = None


def pack(packet: Packet) -> bytes:
    arrays: dict[str, np.ndarray] = {}

    def described(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = np.require(value, requirements="C")
            return {"array": name}
        if is_dataclass(value):
            values = {entry.name: getattr(value, entry.name) for entry in fields(value)}
            return {"class": f"{type(value).__module__}:{type(value).__name__}", "fields": values}
        return value.item()

    outline = json.dumps(packet, default=described).encode()
    return safetensors.numpy.save({"outline": np.frombuffer(outline, np.uint8), **arrays})


def unpack(data: bytes) -> Packet:
    def rebuilt(entry: dict[str, Any]) -> Any:
        if entry.keys() == {"array"}:
            return arrays[entry["array"]]
        if entry.keys() != {"class", "fields"}:
            return entry
        module, name = entry["class"].split(":")
        kind: Any = getattr(import_module(module), name) if module.startswith("pursuit_nodes.") else None
        if not (isinstance(kind, type) and is_dataclass(kind)):
            raise TypeError(f"{entry['class']} is no stage's result")
        return kind(**{key: _tupled(value) for key, value in entry["fields"].items()})

    try:
        arrays = safetensors.numpy.load(data)
        return json.loads(arrays["outline"].tobytes(), object_hook=rebuilt)
    except (safetensors.SafetensorError, ImportError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"a packet cannot be read; do all nodes run the same release? ({error})") from error


def _tupled(value: Any) -> Any:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value
