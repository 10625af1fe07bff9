"""The DBN's wiring, written once for torch (training) and ONNX (inference).

Upward it is a stack of RBMs, each over windows of the one below, so that a top unit sees most of the picture.
Downward, layers of the same units bring that context back to each cell. The units are sigmoids coded as ±1 (tanh).
"""

from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple, Protocol, TypeVar

from pursuit_nodes.depth.plane_sweep.packets import CHANNELS, PEAKS
from pursuit_nodes.depth.plane_sweep.tunings import TYPICAL_TUNING

MODEL = "depth_default"
T = TypeVar("T")


@dataclass(frozen=True)
class Layer:
    inputs: int
    units: int
    window: int = 1
    stride: int = 1


# Each of a cell's 2x2 pixels gets a guess of the DBN's own, a correction, the other five `Beliefs`,
# and a vote for that guess and for each peak.
OUTPUTS = 8 + PEAKS

UPWARD = {
    "cell": Layer(CHANNELS, 64),
    "at1": Layer(64, 32),
    "up2": Layer(32, 48, 3, 2),
    "up4": Layer(48, 64, 3, 2),
    "at4": Layer(64, 64, 3),
    "up8": Layer(64, 96, 3, 2),
    "at8": Layer(96, 96, 3),
    "top": Layer(96, 96, 3),
}
LAYERS = UPWARD | {
    "from8": Layer(96, 64),
    "down4": Layer(64, 64, 3),
    "from4": Layer(64, 48),
    "down2": Layer(48, 48, 3),
    "from2": Layer(48, 32),
    "down1": Layer(32, 32, 3),
    "out": Layer(32, 4 * OUTPUTS),
}


def array_shapes() -> dict[str, tuple[int, ...]]:
    """What a weights file holds: the evidence's mean and spread, and each layer."""
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(("mean", "spread"), (CHANNELS, 1, 1))
    for name, layer in LAYERS.items():
        shapes[f"{name}.weight"] = layer.units, layer.inputs, layer.window, layer.window
        shapes[f"{name}.bias"] = (layer.units,)
    return shapes


class Operations(Protocol[T]):
    def drive(self, layer: str, below: T) -> T:
        """A layer's weighted sums."""

    def fire(self, drive: T) -> T: ...

    def add(self, first: T, second: T) -> T: ...

    def enlarge(self, coarse: T, like: T) -> T:
        """Twice the size, bilinearly, and cut to the size of `like`."""


def wiring(ops: Operations[T], evidence: T) -> T:
    """Standardised evidence (n, CHANNELS, rows, columns) to the outputs' drives (n, 4 * OUTPUTS, rows, columns)."""

    def units(layer: str, below: T) -> T:
        return ops.fire(ops.drive(layer, below))

    def descend(scale: int, above: T, beside: T) -> T:
        joined = ops.add(ops.enlarge(ops.drive(f"from{2 * scale}", above), beside), beside)
        return ops.add(units(f"down{scale}", joined), joined)

    at1 = units("at1", units("cell", evidence))
    at2 = units("up2", at1)
    at4 = units("at4", units("up4", at2))
    at8 = units("up8", at4)
    top = ops.add(units("top", units("at8", at8)), at8)
    return ops.drive("out", descend(1, descend(2, descend(4, top, at4), at2), at1))


class Beliefs(NamedTuple):
    """What the DBN says of each pixel of the depth map."""

    tuning: Any  # fractional; `tunings.nearness_of` makes it inverse depth
    error: Any  # the relative error to expect after the MRF
    sky: Any  # probability
    trust: Any  # this and the two bonds are the MRF's weights
    right: Any
    below: Any


def read_out(drives: Any, peaks: Any, library: ModuleType) -> Beliefs:
    """The drives from `wiring` and the peaks (n, PEAKS, rows, columns) to maps (n, 2 * rows, 2 * columns).

    `library` is NumPy or torch, as the arrays are.
    """
    count, _, rows, columns = drives.shape
    drives = drives.reshape(count, OUTPUTS, 4, rows, columns)
    guess, correction = drives[:, 0], drives[:, 1]
    positive = library.exp(drives[:, 2:].clip(-12, 12))
    error, odds, trust, right, below, own_vote = (positive[:, output] for output in range(6))
    votes = positive[:, 6:]
    voted = (votes * peaks[:, :, None]).sum(1) + own_vote * (TYPICAL_TUNING + 4 * guess)
    tuning = voted / (votes.sum(1) + own_vote) + 0.5 * correction

    def unfolded(blocks: Any) -> Any:
        pixels = library.empty_like(blocks).reshape(count, 2 * rows, 2 * columns)
        for block in range(4):
            pixels[:, block // 2 :: 2, block % 2 :: 2] = blocks[:, block]
        return pixels

    return Beliefs(*map(unfolded, (tuning, 0.1 * error, odds / (odds + 10), trust, right, below)))
