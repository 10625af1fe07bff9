"""The Markov random field over the depth map, with the thesis's saturating potential (its section 6).

    energy(d) = Σ_i trust_i (o_i - d_i)² + Σ_<i,j> bond_ij α1 (d_i - d_j)² / ((d_i - d_j)² + α1)

The thesis has one trust and one bond (α2) for the whole map; here the DBN gives each pixel and each pair its own.
"""

import numpy as np

from pursuit_nodes.kernels import kernel

# α1, in tunings squared: neighbours farther apart than its root lie on different surfaces.
SATURATION = 16.0
SWEEPS = 8


@kernel(fastmath=True, error_model="numpy")
def relax(observed: np.ndarray, trust: np.ndarray, right: np.ndarray, below: np.ndarray, sweeps: int) -> np.ndarray:
    """Descend toward the most probable map by reweighted Jacobi sweeps. All arrays are float32 (h, w).

    `right` and `below` are each pixel's bonds with those two neighbours.
    """
    height, width = observed.shape
    alpha = np.float32(SATURATION)
    now, new = np.zeros((height + 2, width + 2), np.float32), np.zeros((height + 2, width + 2), np.float32)
    across, down = np.zeros(width + 1, np.float32), np.zeros((height + 1, width), np.float32)
    for y in range(height):
        for x in range(width):
            now[y + 1, x + 1] = observed[y, x]
    for _ in range(sweeps):
        for y in range(height):
            above, here, under, out = now[y], now[y + 1], now[y + 2], new[y + 1]
            for x in range(width - 1):
                slack = alpha / ((here[x + 2] - here[x + 1]) ** 2 + alpha)
                across[x + 1] = right[y, x] * slack * slack
            for x in range(width if y < height - 1 else 0):
                slack = alpha / ((under[x + 1] - here[x + 1]) ** 2 + alpha)
                down[y + 1, x] = below[y, x] * slack * slack
            for x in range(width):
                pull = across[x] * here[x] + across[x + 1] * here[x + 2]
                pull += down[y, x] * above[x + 1] + down[y + 1, x] * under[x + 1]
                weight = across[x] + across[x + 1] + down[y, x] + down[y + 1, x]
                out[x + 1] = (trust[y, x] * observed[y, x] + pull) / (trust[y, x] + weight)
        now, new = new, now
    return now[1:-1, 1:-1].copy()
