"""The training loop that every model shares: seeded, with a progress bar, and resumed after a kill."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import torch
from tqdm import tqdm

from pursuit_nodes.recordings.output_folder import set_aside
from pursuit_nodes.weights import load_weights, save_weights

OPTIMIZER_PREFIX = "optimizer/"


@dataclass(frozen=True)
class Checkpoints:
    """One training run, kept in `folder`. Those of another seed, `recipe` (JSON values) or length are set aside."""

    folder: Path
    seed: int
    recipe: Mapping[str, Any] = field(default_factory=dict)
    seconds_between_saves: float = 20.0

    def steps(
        self,
        name: str,
        tensors: Mapping[str, torch.Tensor],
        *optimizers: torch.optim.Optimizer,
        count: int,
    ) -> Iterator[tuple[int, np.random.Generator]]:
        """Yield each step still to do of the phase `name`, with a NumPy generator for that step.

        `tensors` (a module's `state_dict()`, or `vars(rbm)`) and the optimizers are saved, and restored in place.
        torch is seeded anew for each step, so a resumed run ends as an unbroken one would, provided that the
        learning rate is set from the step's number. A finished phase is restored and yields nothing.
        """
        run = json.loads(json.dumps({"seed": self.seed, "steps": count, "recipe": dict(self.recipe)}, default=str))
        first = self._restore(name, run, tensors, optimizers)
        saved_at = time.monotonic()
        # Seeding the devices that are not in use takes as long as a small step.
        on_cpu = all(tensor.is_cpu for tensor in tensors.values())
        reseed = torch.default_generator.manual_seed if on_cpu else torch.manual_seed
        for step in tqdm(range(first, count), name, total=count, initial=first, mininterval=1.0):
            rng = np.random.default_rng([self.seed, crc32(name.encode()), step])
            reseed(int(rng.integers(2**63)))
            yield step, rng
            if step + 1 == count or time.monotonic() - saved_at >= self.seconds_between_saves:
                save_weights(self.folder, name, _snapshot(tensors, optimizers), {"run": run, "done": step + 1})
                saved_at = time.monotonic()

    def _restore(
        self,
        name: str,
        run: dict[str, Any],
        tensors: Mapping[str, torch.Tensor],
        optimizers: Sequence[torch.optim.Optimizer],
    ) -> int:
        if not (self.folder / f"{name}.safetensors").exists():
            return 0
        saved = load_weights(name, self.folder)
        if saved.training.get("run") != run:
            set_aside(self.folder, [f"{name}.safetensors"])
            return 0
        states: list[dict[int, dict[str, torch.Tensor]]] = [defaultdict(dict) for _ in optimizers]
        for key, array in saved.arrays.items():
            if key.startswith(OPTIMIZER_PREFIX):
                _, index, parameter, moment = key.split("/")
                states[int(index)][int(parameter)][moment] = torch.tensor(array)
            else:
                tensors[key].detach().copy_(torch.tensor(array))
        for optimizer, state in zip(optimizers, states, strict=True):
            optimizer.load_state_dict({**optimizer.state_dict(), "state": dict(state)})
        return saved.training["done"]


def as_arrays(tensors: Mapping[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def as_shipped(model: torch.nn.Module) -> dict[str, np.ndarray]:
    """Its state, with the layers' weights in half precision."""
    return as_arrays({name: each.half() if "weight" in name else each for name, each in model.state_dict().items()})


def _snapshot(
    tensors: Mapping[str, torch.Tensor], optimizers: Sequence[torch.optim.Optimizer]
) -> dict[str, np.ndarray]:
    moments = {
        f"{OPTIMIZER_PREFIX}{index}/{parameter}/{moment}": torch.as_tensor(value)
        for index, optimizer in enumerate(optimizers)
        for parameter, entry in optimizer.state_dict()["state"].items()
        for moment, value in entry.items()
        if value is not None
    }
    return as_arrays({**tensors, **moments})
