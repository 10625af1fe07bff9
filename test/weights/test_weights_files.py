import json
import os
import pickle

import numpy as np
import onnxruntime
import pytest
import safetensors.numpy

from pursuit_nodes import Camera, DepthEstimator, Tracker
from pursuit_nodes.errors import InputError
from pursuit_nodes.weights import SHIPPED, load_weights, save_weights

CAMERA = Camera.from_field_of_view(320, 240, 60)
MODELS = ("depth_default", "depth_paper", "pursuit_default", "pursuit_paper")


def start(model, **settings):
    pipeline, preset = model.split("_")
    return Tracker(preset, **settings) if pipeline == "pursuit" else DepthEstimator(CAMERA, preset, **settings)


def refusal(model, **settings):
    with pytest.raises(InputError) as caught:
        start(model, **settings)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def with_header(header):
    return safetensors.numpy.save({"a": np.zeros(1)}, {"pursuit_nodes": json.dumps(header)})


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda good: b"", "damaged"),
        (lambda good: good[:-100], "damaged"),
        (lambda good: good[:-100] + bytes([good[-100] ^ 1]) + good[-99:], "checksum"),
        (lambda good: pickle.dumps({"a": 1}), "not a pursuit_nodes weights file"),
        (lambda good: safetensors.numpy.save({"a": np.zeros(1)}), "not a pursuit_nodes weights file"),
        (lambda good: with_header([1]), "not a pursuit_nodes weights file"),
        (lambda good: with_header({"format_version": "one"}), "not a pursuit_nodes weights file"),
        (lambda good: with_header({"format_version": 2}), "format 2; this release reads up to 1"),
        (lambda good: (SHIPPED / "depth_default.safetensors").read_bytes(), "holds the model 'depth_default'"),
    ],
)
def test_a_damaged_foreign_or_newer_file_gets_one_line(tmp_path, spoil, cause):
    path = save_weights(tmp_path, "pursuit_paper", load_weights("pursuit_paper").arrays, {})
    start("pursuit_paper", weights=str(tmp_path))
    path.write_bytes(spoil(path.read_bytes()))
    line = refusal("pursuit_paper", weights=str(tmp_path))
    assert str(path) in line
    assert cause in line


@pytest.mark.parametrize("model", MODELS)
def test_missing_misshapen_or_endless_arrays_get_one_line(tmp_path, model):
    (name, array), *rest = load_weights(model).arrays.items()
    spoilt = [({}, f"{name} is absent"), ({name: np.zeros((3, 5))}, f"{name} is (3, 5)")]
    if array.dtype == np.uint8:
        spoilt.append(({name: array[:1000]}, "cannot load the network"))
    else:
        spoilt.append(({name: array * np.nan}, f"{name} holds numbers that are not finite"))
    for change, cause in spoilt:
        save_weights(tmp_path, model, dict(rest) | change, {})
        assert cause in refusal(model, weights=str(tmp_path))


def test_a_save_that_is_cut_short_leaves_the_old_file(tmp_path, monkeypatch):
    def power_cut(descriptor):
        raise KeyboardInterrupt

    save_weights(tmp_path, "model", {"a": np.ones(3)}, {})
    monkeypatch.setattr(os, "fsync", power_cut)
    with pytest.raises(KeyboardInterrupt):
        save_weights(tmp_path, "model", {"a": np.zeros(3)}, {})
    assert load_weights("model", tmp_path).arrays["a"].tolist() == [1, 1, 1]


@pytest.mark.parametrize("model", ["depth_default", "pursuit_default"])
def test_cuda_is_refused_where_it_is_absent(model, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    assert "install onnxruntime-gpu" in refusal(model, device="cuda")


def test_cuda_that_falls_back_to_the_cpu_is_refused(monkeypatch):
    session = onnxruntime.InferenceSession
    monkeypatch.setattr(
        onnxruntime, "InferenceSession", lambda graph, *_: session(graph, None, ["CPUExecutionProvider"])
    )
    monkeypatch.setattr(
        onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"]
    )
    assert "could not start" in refusal("pursuit_default", device="cuda")
