"""Rendered flights of the kinds that the shipped DBN learnt from: some to rehearse, others to test for forgetting."""

import math
from pathlib import Path

import numpy as np
import torch

from pursuit_nodes.depth.plane_sweep.network import Prediction
from pursuit_nodes.training.context_dbn.model import TorchDbn
from pursuit_nodes.training.context_dbn.samples import render_samples
from pursuit_nodes.training.context_dbn.train import evaluate, load_samples

REHEARSED_FLIGHTS = 20
TEST_FLIGHTS = 5  # whatever the effort


class Rehearsal:
    """The flights' samples are kept in `folder`."""

    def __init__(self, folder: Path, effort: float, device: str) -> None:
        paths = render_samples(folder, range(TEST_FLIGHTS + math.ceil(effort * REHEARSED_FLIGHTS)), None)
        self._test, rehearsed = load_samples(paths[:TEST_FLIGHTS], device), load_samples(paths[TEST_FLIGHTS:], device)
        self._frames = [frame for evidence, peaks, _, _ in rehearsed for frame in zip(evidence, peaks, strict=True)]
        self._device, self._shipped = device, TorchDbn.load().to(device)

    def predictions(self, model: TorchDbn, rng: np.random.Generator) -> tuple[Prediction, Prediction]:
        """The model's and the shipped one's, for a random frame."""
        evidence, peaks = (part[None] for part in self._frames[rng.integers(len(self._frames))])
        with torch.no_grad():
            known = self._shipped(evidence, peaks)
        return model(evidence, peaks), known

    def error(self, weights: str) -> float:
        """The mean relative error of a folder's DBN, on the flights that are not rehearsed."""
        return evaluate(TorchDbn.load(weights).to(self._device), self._test)["error_dbn_and_mrf"]
