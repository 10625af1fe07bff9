"""The gated RBM's motion code for retinas of zeros and ones, where a factor is just a sum over the lit pixels."""

import numpy as np

from pursuit_nodes.boltzmann.rbm import GatedRbm
from pursuit_nodes.boltzmann.units import sigmoid
from pursuit_nodes.kernels import kernel
from pursuit_nodes.tracking.retina import FIELD_PX

ZERO_ROW = FIELD_PX * FIELD_PX  # the index of an extra row of zero weights
SIMD_LANES = 32  # rows are padded to a multiple of this, so that vector loops leave no remainder


class SparseCoder:
    """Gives what `motion_code` does, to within 0.02."""

    # Kept because it saves 25 % of the motion encoder's time against `motion_code`, and about 20 % against tuned NumPy.

    def __init__(self, rbm: GatedRbm) -> None:
        (inputs, input_scale), (outputs, output_scale) = map(_quantised, (rbm.input_weights, rbm.output_weights))
        self._weights = inputs, outputs, (rbm.hidden_weights * input_scale * output_scale).astype(np.float32, order="C")
        self._bias = np.array(rbm.hidden_bias, np.float32)

    def codes(self, before: np.ndarray, after: np.ndarray, corners: np.ndarray) -> np.ndarray:
        """(n, hidden), from `before` to the parts of `after` at `corners` (n, 2; whole x, y), dark beyond its edges."""
        probabilities = sigmoid(_hidden_drives(before, after, corners, *self._weights, self._bias))
        return probabilities.sum(1) / probabilities.shape[1]


def _quantised(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(pixels, factors) in 16 bits that no sum overflows, and each factor's scale."""
    scale = np.abs(weights).sum(0) / 32_000 + 1e-12
    return np.pad(np.rint(weights / scale), ((0, 1), (0, -len(scale) % SIMD_LANES))).astype(np.int16, order="C"), scale


@kernel(fastmath=True, error_model="numpy")
def _hidden_drives(
    before: np.ndarray,
    after: np.ndarray,
    corners: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
    hidden: np.ndarray,
    bias: np.ndarray,
) -> np.ndarray:
    """(corners, fields, hidden): the sigmoid's argument in eq. 9, for each whole field of `before`."""
    rows, columns = before.shape[0] // FIELD_PX, before.shape[1] // FIELD_PX
    drives = np.empty((len(corners), rows * columns, len(bias)), np.float32)
    factors = np.empty(hidden.shape[1], np.float32)
    for field in range(rows * columns):
        left, top = field % columns * FIELD_PX, field // columns * FIELD_PX
        given = _projected(before, left, top, inputs)
        for part in range(len(corners)):
            seen = _projected(after, left + int(corners[part, 0]), top + int(corners[part, 1]), outputs)
            for factor in range(len(factors)):
                factors[factor] = np.float32(given[factor]) * np.float32(seen[factor])
            for unit in range(len(bias)):
                total = bias[unit]
                for factor in range(len(factors)):
                    total += factors[factor] * hidden[unit, factor]
                drives[part, field, unit] = total
    return drives


@kernel()
def _projected(image: np.ndarray, left: int, top: int, weights: np.ndarray) -> np.ndarray:
    """The sum of the weights of the lit pixels in the field with this corner."""
    lit, count = np.full(ZERO_ROW + 4, ZERO_ROW, np.uint64), 0
    for y in range(max(-top, 0), min(FIELD_PX, image.shape[0] - top)):
        for x in range(max(-left, 0), min(FIELD_PX, image.shape[1] - left)):
            lit[np.uint64(count)] = y * FIELD_PX + x
            count += image[np.uint64(top + y), np.uint64(left + x)] > 0
    lit[count] = ZERO_ROW
    sums = np.zeros(weights.shape[1], np.int16)
    for at in range(0, count, 4):
        a, b, c, d = lit[at], lit[at + 1], lit[at + 2], lit[at + 3]
        for factor in range(len(sums)):
            sums[factor] += weights[a, factor] + weights[b, factor] + weights[c, factor] + weights[d, factor]
    return sums
