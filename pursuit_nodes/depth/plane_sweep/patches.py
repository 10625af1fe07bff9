"""The innermost step of the sweep: how much two 4x4 patches differ, in a handful of vector instructions.

Numba does not vectorise a loop this short, so the step is written in LLVM's portable vector operations.
That saves 65 % of the first stage's time over a plain Numba loop.
"""

from typing import Any

import cv2
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pursuit_nodes.depth.retina import CELL_PX

FRACTION_BITS = 4  # patches are placed to a sixteenth of a pixel
MAX_DIFFERENCE_LEVELS = 60  # of one pixel, so that an occluded corner does not dominate the patch
_LANES = CELL_PX * CELL_PX


def as_strips(picture: np.ndarray) -> np.ndarray:
    """(h, w) uint8 to (h, w, 4): each pixel with the three below it, so that a patch is 16 bytes in a row."""
    padded = cv2.copyMakeBorder(picture, 0, CELL_PX - 1, 0, 0, cv2.BORDER_REPLICATE)
    return cv2.merge([padded[below : below + len(picture)] for below in range(CELL_PX)])


def _patch_difference(_typing: Any, now: Any, at: Any, then: Any, corner: Any, right: Any, down: Any) -> Any:
    """The summed absolute difference of two patches of strips; `then`'s is interpolated. Nothing is bounds-checked.

    `at` and `corner` are the flat indices (y * w + x) of the top left pixels in `now` and `then`.
    `right` and `down` are the sixteenths of a pixel by which the second patch lies beyond `corner`.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow, wide, widest = (ir.VectorType(ir.IntType(bits), _LANES) for bits in (8, 16, 32))
        first, second = (context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2))

        def load(strips: Any, pixel: Any, beyond: int = 0) -> Any:
            byte = builder.mul(builder.add(pixel, pixel.type(beyond)), pixel.type(CELL_PX))
            return builder.load(builder.bitcast(builder.gep(strips.data, [byte]), narrow.as_pointer()), align=1)

        def lanes(indices: Any) -> Any:
            return ir.Constant(ir.VectorType(ir.IntType(32), _LANES), list(indices))

        def blend(a: Any, b: Any, share: Any) -> Any:
            single = builder.insert_element(wide(None), share, ir.IntType(32)(0))
            step = builder.mul(builder.sub(b, a), builder.shuffle_vector(single, single, lanes([0] * _LANES)))
            return builder.add(builder.shl(a, wide([FRACTION_BITS] * _LANES)), step)

        def choose(order: str, a: Any, b: Any) -> Any:
            return builder.select(builder.icmp_unsigned(order, a, b), a, b)

        upper = arguments[3]
        rows = (upper, builder.add(upper, builder.extract_value(second.shape, 1)))
        pairs = [[builder.zext(load(second, row, x), wide) for x in (0, 1)] for row in rows]
        along = [blend(here, beside, arguments[4]) for here, beside in pairs]
        rounded = builder.add(blend(along[0], along[1], arguments[5]), wide([128] * _LANES))
        moved = builder.trunc(builder.lshr(rounded, wide([2 * FRACTION_BITS] * _LANES)), narrow)
        fixed = load(first, arguments[1])
        apart = builder.sub(choose(">", fixed, moved), choose("<", fixed, moved))
        total = builder.zext(choose("<", apart, narrow([MAX_DIFFERENCE_LEVELS] * _LANES)), widest)
        for half in (8, 4, 2, 1):
            total = builder.add(total, builder.shuffle_vector(total, total, lanes(i ^ half for i in range(_LANES))))
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.int32(now, types.intp, then, types.intp, types.int16, types.int16), emit


patch_difference: Any = intrinsic(_patch_difference)
