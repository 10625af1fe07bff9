import itertools

import numpy as np
import pytest
from scipy.optimize import minimize

from pursuit_nodes.depth.paper.mrf import field_energy, most_probable


def energy_as_written(depth, observed, alpha1, alpha2):
    cells = list(np.ndindex(observed.shape))
    pairs = [(i, j) for i, j in itertools.combinations(cells, 2) if abs(i[0] - j[0]) + abs(i[1] - j[1]) == 1]
    phi = sum((observed[i] - depth[i]) ** 2 for i in cells)
    psi = sum((depth[i] - depth[j]) ** 2 / ((depth[i] - depth[j]) ** 2 + alpha1) for i, j in pairs)
    return phi + alpha2 * psi


def test_the_energy_is_the_papers():
    depth, observed = np.random.default_rng(0).normal(size=(2, 3, 5))
    assert field_energy(depth, observed, 0.4, 1.7) == pytest.approx(energy_as_written(depth, observed, 0.4, 1.7))


@pytest.mark.parametrize("seed", range(3))
def test_a_general_optimiser_finds_no_better_mode(seed):
    rng = np.random.default_rng(seed)
    observed = rng.normal(0, 0.3, (3, 4)) + np.array([0, 0, 3, 3])

    def energy(depth):
        return energy_as_written(depth.reshape(3, 4), observed, 1.0, 2.0)

    best = min((minimize(energy, observed.ravel() + rng.normal(0, 1, 12)) for _ in range(4)), key=lambda fit: fit.fun)
    mode = most_probable(observed, 1.0, 2.0)
    assert energy(mode) == pytest.approx(best.fun, rel=1e-3)
    assert mode.ravel() == pytest.approx(best.x, abs=0.02)


def test_noise_goes_and_an_edge_stays():
    truth = np.repeat([[0.0, 4.0]], 10, 1).repeat(12, 0)
    observed = truth + np.random.default_rng(0).normal(0, 0.2, truth.shape)
    mode = most_probable(observed, 0.5, 2.0)
    assert (mode - truth).std() < 0.3 * (observed - truth).std()
    assert (mode[:, 10] - mode[:, 9]).min() > 3.7
