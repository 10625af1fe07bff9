"""The gated RBM's motion code for retinas of zeros and ones, where a factor is just a sum over the lit pixels."""

import numpy as np

from pursuit_nodes.boltzmann.rbm import GatedRbm
from pursuit_nodes.kernels import kernel
from pursuit_nodes.tracking.retina import FIELD

DARK = FIELD * FIELD  # the index of an extra row of zero weights
LANES = 32  # rows are padded to a multiple of this, so that vector loops leave no remainder


class SparseCoder:
    """Gives what `motion_code` does, to within 0.02, in half the time."""

    def __init__(self, rbm: GatedRbm) -> None:
        (inputs, input_unit), (outputs, output_unit) = map(_whole_numbers, (rbm.input_weights, rbm.output_weights))
        self._weights = inputs, outputs, (rbm.hidden_weights * input_unit * output_unit).astype(np.float32, order="C")
        self._bias = np.array(rbm.hidden_bias, np.float32)

    def codes(self, before: np.ndarray, after: np.ndarray, corners: np.ndarray) -> np.ndarray:
        """(n, hidden), from `before` to the parts of `after` at `corners` (n, 2; whole x, y), dark beyond its edges."""
        return _pooled_codes(before, after, corners, *self._weights, self._bias)


def _whole_numbers(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(pixels, factors) in 16 bits that no sum overflows, and each factor's unit."""
    unit = np.abs(weights).sum(0) / 32_000 + 1e-12
    return np.pad(np.rint(weights / unit), ((0, 1), (0, -len(unit) % LANES))).astype(np.int16, order="C"), unit


@kernel(fastmath=True, error_model="numpy")
def _pooled_codes(
    before: np.ndarray,
    after: np.ndarray,
    corners: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
    hidden: np.ndarray,
    bias: np.ndarray,
) -> np.ndarray:
    """Eq. 9 on each whole field of `before`, mean-pooled."""
    rows, columns = before.shape[0] // FIELD, before.shape[1] // FIELD
    codes, share = np.zeros((len(corners), len(bias)), np.float32), np.float32(1 / (rows * columns))
    factors, drive = np.zeros(hidden.shape[1], np.float32), np.zeros(len(bias), np.float32)
    for field in range(rows * columns):
        left, top = field % columns * FIELD, field // columns * FIELD
        given = _projected(before, left, top, inputs)
        for part in range(len(corners)):
            seen = _projected(after, left + int(corners[part, 0]), top + int(corners[part, 1]), outputs)
            for factor in range(len(factors)):
                factors[factor] = np.float32(given[factor]) * np.float32(seen[factor])
            for unit in range(len(bias)):
                total = bias[unit]
                for factor in range(len(factors)):
                    total += factors[factor] * hidden[unit, factor]
                drive[unit] = total
            for unit in range(len(bias)):
                codes[part, unit] += share * _sigmoid(drive[unit])
    return codes


@kernel()
def _projected(image: np.ndarray, left: int, top: int, weights: np.ndarray) -> np.ndarray:
    """The sum of the weights of the lit pixels in the field with this corner."""
    lit, count = np.full(DARK + 4, DARK, np.uint64), 0
    for y in range(max(-top, 0), min(FIELD, image.shape[0] - top)):
        for x in range(max(-left, 0), min(FIELD, image.shape[1] - left)):
            lit[np.uint64(count)] = y * FIELD + x
            count += image[np.uint64(top + y), np.uint64(left + x)] > 0
    lit[count] = DARK
    sums = np.zeros(weights.shape[1], np.int16)
    for at in range(0, count, 4):
        a, b, c, d = lit[at], lit[at + 1], lit[at + 2], lit[at + 3]
        for factor in range(len(sums)):
            sums[factor] += weights[a, factor] + weights[b, factor] + weights[c, factor] + weights[d, factor]
    return sums


@kernel(fastmath=True, error_model="numpy")
def _sigmoid(drive: np.float32) -> np.float32:
    """With exp(x) as exp(x / 32) squared five times, since a loop that calls `math.exp` is not vectorised."""
    one, small = np.float32(1), min(max(drive, np.float32(-16)), np.float32(16)) / np.float32(-32)
    power = one + small + small * small / np.float32(2)
    for _ in range(5):
        power *= power
    return one / (one + power)
