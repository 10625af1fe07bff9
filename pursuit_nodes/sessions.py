"""Where the networks run: ONNX Runtime, on the device that the settings name."""

import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidGraph, InvalidProtobuf

from pursuit_nodes.errors import InputError

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


def check_provider(device: str) -> None:
    if PROVIDERS[device] not in onnxruntime.get_available_providers():
        raise InputError(f"device is {device}, but ONNX Runtime has no {PROVIDERS[device]}; install onnxruntime-gpu")


def open_session(graph: bytes, device: str) -> onnxruntime.InferenceSession:
    """A one-thread session. ONNX Runtime would fall back to the CPU by itself; here that is an error."""
    check_provider(device)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(graph, options, [PROVIDERS[device]])
    except (Fail, InvalidArgument, InvalidGraph, InvalidProtobuf) as error:
        raise InputError(f"ONNX Runtime cannot load the network in the weights: {error}".splitlines()[0]) from error
    if PROVIDERS[device] not in session.get_providers():
        raise InputError(f"device is {device}, but ONNX Runtime could not start it; check the driver, CUDA and cuDNN")
    session.disable_fallback()
    return session
