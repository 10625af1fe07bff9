"""Trained models: safetensors files that carry a format version and how they were trained."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
    header = {"format_version": FORMAT_VERSION, "model": model, "training": dict(training)}
    contiguous = {name: np.array(array, order="C") for name, array in arrays.items()}
    path = folder / f"{model}.safetensors"
    write_atomically(path, safetensors.numpy.save(contiguous, {"pursuit_nodes": json.dumps(header, sort_keys=True)}))
    return path


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def load_weights(model: str, folder: str | Path = "") -> Weights:
    """Read `model` from the user's `folder`, or the shipped one if that holds only other models.

    Half-precision arrays come back as float32.
    """
    path = _locate(model, folder)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["pursuit_nodes"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        version, held, training = header["format_version"], header["model"], header["training"]
    except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is damaged or is not a pursuit_nodes weights file ({error})") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}; this release reads up to {FORMAT_VERSION}, so upgrade it")
    if held != model:
        raise InputError(f"{path} holds the model {held!r}, not {model!r}")
    return Weights({k: a.astype(np.float32) if a.dtype == np.float16 else a for k, a in arrays.items()}, training)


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
