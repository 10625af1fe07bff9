"""The `default` DBN and its MRF in torch, so that they learn together, and their loss.

Upward the DBN is a stack of RBMs, each over windows of the one below, so that a top unit sees most of the picture.
Downward, layers of the same units bring that context back to each cell. The units are sigmoids coded as ±1 (tanh).
"""

import torch
from torch.nn import functional

from pursuit_nodes.depth.plane_sweep.mrf import ALPHA1_TUNINGS_SQUARED, JACOBI_SWEEPS
from pursuit_nodes.depth.plane_sweep.network import MODEL, OUTPUTS, Prediction, read_out
from pursuit_nodes.depth.plane_sweep.packets import CHANNELS
from pursuit_nodes.depth.plane_sweep.tunings import KNEE_INVERSE_DEPTH, LOG_GROWTH, TUNING_COUNT, tuning_of
from pursuit_nodes.sim.scene import MOVING, THIN
from pursuit_nodes.weights import load_weights

ERROR_FLOOR_INVERSE_DEPTH = 0.08  # errors are relative to the truth plus this, or the horizon would outweigh the rest
NEAREST_TUNING = TUNING_COUNT + 4  # the DBN is asked to extrapolate a little past the last tuning, and no further
MAX_GRADIENT_NORM = 0.3
SKY_WEIGHT = 0.15
THIN_WEIGHT = 6.0  # missing a branch is worse than making it too thick
MIN_MOVING_ERROR = 0.3  # the relative error to predict for a thing that moves by itself, however well it matches

# Each convolution's inputs, units, window and stride.
UPWARD = {
    "cell": (CHANNELS, 64, 1, 1),
    "at1": (64, 32, 1, 1),
    "up2": (32, 48, 3, 2),
    "up4": (48, 64, 3, 2),
    "at4": (64, 64, 3, 1),
    "up8": (64, 96, 3, 2),
    "at8": (96, 96, 3, 1),
    "top": (96, 96, 3, 1),
}
DOWNWARD = {
    "from8": (96, 64, 1, 1),
    "down4": (64, 64, 3, 1),
    "from4": (64, 48, 1, 1),
    "down2": (48, 48, 3, 1),
    "from2": (48, 32, 1, 1),
    "down1": (32, 32, 3, 1),
    "out": (32, 4 * OUTPUTS, 1, 1),
}


class TorchDbn(torch.nn.ModuleDict):
    """Its `state_dict` is what the weights file holds."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self) -> None:
        layers = UPWARD | DOWNWARD
        super().__init__({name: torch.nn.Conv2d(*sizes, padding=sizes[2] // 2) for name, sizes in layers.items()})
        for name, layer in self.items():
            weights, bias = layer.parameters()
            torch.nn.init.normal_(weights, std=(0.1 if name == "out" else 0.8) / weights[0].numel() ** 0.5)
            torch.nn.init.zeros_(bias)
        self.register_buffer("mean", torch.zeros(CHANNELS, 1, 1))
        self.register_buffer("spread", torch.ones(CHANNELS, 1, 1))

    @classmethod
    def load(cls, folder: str = "") -> "TorchDbn":
        """With the weights in `folder`, or the shipped ones."""
        model, arrays = cls(), load_weights(MODEL, folder).arrays
        model.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return model

    def forward(self, evidence: torch.Tensor, peaks: torch.Tensor) -> Prediction:
        with torch.autocast(evidence.device.type, torch.bfloat16, enabled=evidence.is_cuda, cache_enabled=False):
            logits = self.logits(self.standardised(evidence).contiguous(memory_format=torch.channels_last))
        return read_out(logits.contiguous().float(), peaks.float(), torch)

    def standardised(self, evidence: torch.Tensor) -> torch.Tensor:
        return (evidence - self.mean) / self.spread

    def logits(self, standardised: torch.Tensor) -> torch.Tensor:
        """Evidence (n, CHANNELS, rows, columns) to the last layer's weighted sums (n, 4 * OUTPUTS, rows, columns)."""
        at1 = self.units("at1", self.units("cell", standardised.float()))
        at2 = self.units("up2", at1)
        at4 = self.units("at4", self.units("up4", at2))
        at8 = self.units("up8", at4)
        context = self.units("top", self.units("at8", at8)) + at8
        for scale, skip in ((4, at4), (2, at2), (1, at1)):
            enlarged = functional.interpolate(self[f"from{2 * scale}"](context), scale_factor=2, mode="bilinear")
            joined = enlarged[..., : skip.shape[2], : skip.shape[3]].to(skip.dtype) + skip
            context = self.units(f"down{scale}", joined) + joined
        return self["out"](context)

    def units(self, layer: str, below: torch.Tensor) -> torch.Tensor:
        return torch.tanh(self[layer](below))


def relax(prediction: Prediction) -> torch.Tensor:
    """`mrf.relax`, differentiable and over a batch."""
    tuning, anchor = prediction.tuning, prediction.data_weight * prediction.tuning
    for _ in range(JACOBI_SWEEPS):
        total, weight = anchor, prediction.data_weight
        for axis, smoothness in ((2, prediction.right), (1, prediction.below)):
            after, before = ((0, 0) * (2 - axis) + side for side in ((0, 1), (1, 0)))  # paddings along that axis
            pairs = tuning.shape[axis] - 1
            first, second = tuning.narrow(axis, 0, pairs), tuning.narrow(axis, 1, pairs)
            falloff = ALPHA1_TUNINGS_SQUARED / ((second - first).detach() ** 2 + ALPHA1_TUNINGS_SQUARED)
            coupling = smoothness.narrow(axis, 0, pairs) * falloff**2
            total = total + functional.pad(coupling * second, after) + functional.pad(coupling * first, before)
            weight = weight + functional.pad(coupling, after) + functional.pad(coupling, before)
        tuning = total / weight
    return tuning


def relative_error(tuning: torch.Tensor, inverse_depth: torch.Tensor) -> torch.Tensor:
    """Signed, and to first order."""
    truth = tuning_of(inverse_depth, torch).clamp(max=NEAREST_TUNING)
    difference = (tuning - truth) * LOG_GROWTH * (inverse_depth + KNEE_INVERSE_DEPTH)
    return difference / (inverse_depth + ERROR_FLOOR_INVERSE_DEPTH)


def loss(prediction: Prediction, inverse_depth: torch.Tensor, flags: torch.Tensor) -> torch.Tensor:
    """Depth after the MRF and before it, its slopes, the likelihood of the predicted error (Laplace), and sky."""
    sky = inverse_depth == 0
    sky_weight, thin_weight = torch.where(sky, SKY_WEIGHT, 1.0), torch.where(flags & THIN > 0, THIN_WEIGHT, 1.0)
    weight = sky_weight * thin_weight
    error, before = (relative_error(tuning, inverse_depth) for tuning in (relax(prediction), prediction.tuning))
    depth = (weight * (_robust(error) + 0.2 * _robust(before))).mean()
    weighted = sky_weight * error
    slopes = _robust(weighted[:, 4:] - weighted[:, :-4]).mean() + _robust(weighted[..., 4:] - weighted[..., :-4]).mean()
    actual = torch.maximum(error.detach().abs().clamp(0.005, 1), MIN_MOVING_ERROR * (flags & MOVING > 0))
    calibration = (weight * (actual / (prediction.error + 0.002) + torch.log(prediction.error + 0.002))).mean()
    sky_loss = -(thin_weight * torch.log(torch.where(sky, prediction.sky, 1 - prediction.sky) + 1e-5)).mean()
    return depth + 0.25 * slopes + 0.03 * calibration + 0.1 * sky_loss


def _robust(error: torch.Tensor) -> torch.Tensor:
    return 0.5 * torch.log1p(error.abs() / 0.5)
