"""The innermost step of the sweep: how much two 4x4 patches differ, in a handful of vector instructions.

Numba does not vectorise a loop this short, so the step is written in LLVM's portable vector operations.
That saves 65 % of the first stage's time over a plain Numba loop.
"""

from collections.abc import Iterable
from functools import reduce
from itertools import product
from typing import Any

import cv2
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pursuit_nodes.depth.retina import CELL_PX

FRACTION_BITS = 4  # patches are placed to a sixteenth of a pixel
MAX_DIFFERENCE_LEVELS = 60  # of one pixel, so that an occluded corner does not dominate the patch
BATCH = 8  # patches at a time; no picture is fewer cells wide
_LANES = CELL_PX * CELL_PX


def as_strips(picture: np.ndarray) -> np.ndarray:
    """(h, w) uint8 to (h, w, 4): each pixel with the three below it, so that a patch is 16 bytes in a row."""
    padded = cv2.copyMakeBorder(picture, 0, CELL_PX - 1, 0, 0, cv2.BORDER_REPLICATE)
    return cv2.merge([padded[below : below + len(picture)] for below in range(CELL_PX)])


def _add_differences(_typing: Any, cost: Any, cell: Any, now: Any, at: Any, then: Any, places: Any) -> Any:
    """OR into `cost`, from `cell` on, a quarter of the summed absolute differences of `BATCH` pairs of patches.

    Those of `now` lie side by side from the flat index `at` (y * w + x). Those of `then` are interpolated: a column
    of `places`, uint32 (5, cells), has the flat index of the top left pixel, and four bilinear weights in 256ths,
    each in both halves of its word. Both pictures are strips. Nothing is bounds-checked.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        costs, first, second, table = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 4, 5)
        )
        width, cells = (builder.extract_value(array.shape, 1) for array in (second, table))
        narrow, wide = _vector(8, _LANES), _vector(16, _LANES)

        def load(strips: Any, pixel: Any, kind: Any = narrow) -> Any:
            start = builder.gep(strips.data, [builder.mul(pixel, pixel.type(CELL_PX))])
            return builder.load(builder.bitcast(start, kind.as_pointer()), align=1)

        def pick(a: Any, b: Any, lanes: Iterable[int]) -> Any:
            chosen = list(lanes)
            return builder.shuffle_vector(a, b, _vector(32, len(chosen))(chosen))

        def choose(order: str, a: Any, b: Any) -> Any:
            return builder.select(builder.icmp_unsigned(order, a, b), a, b)

        def moved(column: Any) -> Any:
            entries = (builder.add(column, builder.mul(cells, cells.type(row))) for row in range(5))
            corner, *weights = (builder.load(builder.gep(table.data, [entry])) for entry in entries)
            upper, total = builder.zext(corner, width.type), wide(128)
            for weight, (row, x) in zip(weights, product((upper, builder.add(upper, width)), (0, 1)), strict=True):
                single = builder.insert_element(_vector(32, 1)(None), weight, weight.type(0))
                pixels = builder.zext(load(second, builder.add(row, row.type(x))), wide)
                spread = builder.bitcast(pick(single, single, [0] * (_LANES // 2)), wide)
                total = builder.add(total, builder.mul(pixels, spread))
            return builder.lshr(total, wide(2 * FRACTION_BITS))

        parts = [moved(builder.add(arguments[1], cells.type(patch))) for patch in range(BATCH)]
        while len(parts) > 1:
            parts = [pick(a, b, range(2 * a.type.count)) for a, b in zip(parts[::2], parts[1::2], strict=True)]
        row = _vector(8, BATCH * _LANES)
        fixed, other = load(first, arguments[3], row), builder.trunc(parts[0], row)
        apart = builder.sub(choose(">", fixed, other), choose("<", fixed, other))
        sums = builder.bitcast(choose("<", apart, row(MAX_DIFFERENCE_LEVELS)), _vector(32, BATCH * CELL_PX))
        # Four capped differences fit in a byte, so a patch's columns add as words; then each word's bytes do.
        for count in (4 * BATCH, 2 * BATCH):
            sums = builder.add(*(pick(sums, sums, range(odd, count, 2)) for odd in (0, 1)))
        rows = (builder.and_(builder.lshr(sums, sums.type(8 * y)), sums.type(255)) for y in range(CELL_PX))
        found = builder.trunc(builder.lshr(reduce(builder.add, rows), sums.type(2)), _vector(8, BATCH))
        out = builder.bitcast(builder.gep(costs.data, [arguments[1]]), found.type.as_pointer())
        builder.store(builder.or_(builder.load(out, align=1), found), out, align=1)

    return types.void(cost, types.intp, now, types.intp, then, places), emit


def _vector(bits: int, lanes: int) -> Any:
    return ir.VectorType(ir.IntType(bits), lanes)


add_differences: Any = intrinsic(_add_differences)
