"""Where the networks run: ONNX Runtime, on the device that the settings name."""

from collections.abc import Mapping

import numpy as np
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidGraph, InvalidProtobuf

from pursuit_nodes.errors import InputError

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


def open_session(
    graph: bytes, device: str, arrays: Mapping[str, np.ndarray] | None = None
) -> onnxruntime.InferenceSession:
    """A one-thread session. `arrays` are the weights that the graph leaves out.

    ONNX Runtime would fall back to the CPU by itself; here that is an error.
    """
    if PROVIDERS[device] not in onnxruntime.get_available_providers():
        raise InputError(f"device is {device}, but ONNX Runtime has no {PROVIDERS[device]}; install onnxruntime-gpu")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in (arrays or {}).values()]
    if arrays:
        options.add_external_initializers(list(arrays), values)
    try:
        session = onnxruntime.InferenceSession(graph, options, [PROVIDERS[device]])
    except (Fail, InvalidArgument, InvalidGraph, InvalidProtobuf) as error:
        raise InputError(f"ONNX Runtime cannot load the network in the weights: {error}".splitlines()[0]) from error
    if PROVIDERS[device] not in session.get_providers():
        raise InputError(f"device is {device}, but ONNX Runtime could not start it; check the driver, CUDA and cuDNN")
    session.disable_fallback()
    session.external_values = values  # it may read them in place
    return session
