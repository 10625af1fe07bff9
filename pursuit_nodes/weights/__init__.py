"""Trained models: safetensors files that carry a format version and how they were trained."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import safetensors
import safetensors.numpy

from pursuit_nodes.errors import InputError

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent


@dataclass(frozen=True)
class Weights:
    """Named arrays, and the record (plain JSON values) of the training that made them."""

    arrays: dict[str, np.ndarray]
    training: dict[str, Any]


def save_weights(folder: Path, model: str, arrays: Mapping[str, np.ndarray], training: Mapping[str, Any]) -> Path:
    """Write `folder/<model>.safetensors` atomically: a kill leaves the old file or the new one."""
    contiguous = {name: np.array(array, order="C") for name, array in arrays.items()}
    header = {"format_version": FORMAT_VERSION, "model": model, "training": dict(training), "crc": _crc(contiguous)}
    path = folder / f"{model}.safetensors"
    write_atomically(path, safetensors.numpy.save(contiguous, {"pursuit_nodes": json.dumps(header, sort_keys=True)}))
    return path


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.urandom(4).hex()}.partial")  # a fixed name might be the user's
    with partial.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def load_weights(model: str, folder: str | Path = "") -> Weights:
    """Read `model` from the user's `folder`, or the shipped one if that holds only other models.

    The arrays must have the shipped file's shapes. Half-precision ones come back as float32.
    """
    path = _locate(model, folder)
    shipped = SHIPPED / path.name
    weights = _read(path, model)
    if path != shipped and shipped.exists():
        _check_arrays(path, weights.arrays, _shapes(_read(shipped, model).arrays))
    return weights


def graph_path(model: str) -> Path:
    """A depth model's wiring, which is the same for all its weights."""
    return SHIPPED / f"{model}.onnx"


def _read(path: Path, model: str) -> Weights:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["pursuit_nodes"])
            version = header["format_version"]
            # A newer format may differ in everything else.
            names = [] if version > FORMAT_VERSION else file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
    except (OSError, KeyError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is damaged or is not a pursuit_nodes weights file ({error})") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}; this release reads up to {FORMAT_VERSION}, so upgrade it")
    if header.get("model") != model:
        raise InputError(f"{path} holds the model {header.get('model')!r}, not {model!r}")
    if "crc" in header and header["crc"] != _crc(arrays):
        raise InputError(f"{path} is damaged: its arrays do not match their checksum")
    widened = {name: a.astype(np.float32) if a.dtype == np.float16 else a for name, a in arrays.items()}
    return Weights(widened, header.get("training", {}))


def _check_arrays(path: Path, arrays: Mapping[str, np.ndarray], wanted: Mapping[str, tuple[int, ...]]) -> None:
    found = _shapes(arrays)
    for name in sorted({*wanted, *found}):
        if found.get(name) != wanted.get(name):
            has, needs = (shapes.get(name, "absent") for shapes in (found, wanted))
            raise InputError(f"{path} is for another network than this release's: {name} is {has}, not {needs}")
        if not np.isfinite(arrays[name]).all():
            raise InputError(f"{path} is damaged: {name} holds numbers that are not finite")


def _shapes(arrays: Mapping[str, np.ndarray]) -> dict[str, tuple[int, ...]]:
    """Bytes are an ONNX graph, whose length varies."""
    return {name: (-1,) if array.dtype == np.uint8 else array.shape for name, array in arrays.items()}


def _crc(arrays: Mapping[str, np.ndarray]) -> int:
    value = 0
    for name in sorted(arrays):
        value = crc32(arrays[name].tobytes(), value)
    return value


def _locate(model: str, folder: str | Path) -> Path:
    name = f"{model}.safetensors"
    if not folder:
        return SHIPPED / name
    folder = Path(folder).expanduser()
    if (folder / name).exists():
        return folder / name
    if not any((SHIPPED / path.name).exists() for path in folder.glob("*.safetensors")):
        raise InputError(f"{folder} is not a folder of weights from `pursuit train`: it has no {name}")
    return SHIPPED / name
