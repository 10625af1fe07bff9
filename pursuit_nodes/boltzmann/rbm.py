"""Restricted Boltzmann machines and their learning rule. Equation numbers are those of Yogeswaran and Payeur (2017).

A machine's fields are all NumPy arrays (inference, online learning) or all torch tensors (training), so
`Rbm(**arrays)` loads one and `vars(rbm)` names its parameters. Patterns are rows.
"""

from dataclasses import dataclass

import numpy as np

from pursuit_nodes.boltzmann.units import Array, sample_binary, sigmoid


@dataclass(frozen=True, eq=False)
class Rbm:
    """Binary visible and hidden units: E = -b'v - c'h - v'Wh (eq. 1). `weights` is (visible, hidden)."""

    weights: Array
    visible_bias: Array
    hidden_bias: Array

    def hidden(self, visible: Array) -> Array:
        """P(h = 1 | v), eq. 2."""
        return sigmoid(visible @ self.weights + self.hidden_bias)

    def visible_drive(self, hidden: Array) -> Array:
        return hidden @ self.weights.T + self.visible_bias

    def visible(self, hidden: Array) -> Array:
        """The mean of v given h: P(v = 1 | h), eq. 3."""
        return sigmoid(self.visible_drive(hidden))

    def statistics(self, visible: Array, hidden: Array) -> dict[str, Array]:
        """-dE/dθ for each parameter, averaged over the rows: one bracket of eq. 4."""
        return {
            "weights": visible.T @ hidden / len(visible),
            "visible_bias": visible.mean(0),
            "hidden_bias": hidden.mean(0),
        }


class GaussianRbm(Rbm):
    """Real visible units of unit variance, so standardise the data: E = |v - b|²/2 - c'h - v'Wh.

    The thesis prints the quadratic term with a minus, which could not be normalised.
    """

    def visible(self, hidden: Array) -> Array:
        return self.visible_drive(hidden)

    def statistics(self, visible: Array, hidden: Array) -> dict[str, Array]:
        return {**super().statistics(visible, hidden), "visible_bias": visible.mean(0) - self.visible_bias}


@dataclass(frozen=True, eq=False)
class GatedRbm:
    """Gated factored RBM: hidden units h code the change from an input image x to an output image y.

    E = -Σ_f (x'Wx)_f (y'Wy)_f (h'Wh)_f - c'h - b'y (eq. 5). The paper prints sums in eq. 6 and 7 where eq. 5
    implies this product, and gives the biases of eq. 5 the other sign. Each weight matrix is (units, factors).
    """

    input_weights: Array
    output_weights: Array
    hidden_weights: Array
    output_bias: Array
    hidden_bias: Array

    def hidden(self, output: Array, given: Array) -> Array:
        """P(h = 1 | x, y), eq. 6, for y = `output` and x = `given`."""
        factors = (given @ self.input_weights) * (output @ self.output_weights)
        return sigmoid(factors @ self.hidden_weights.T + self.hidden_bias)

    def visible(self, hidden: Array, given: Array) -> Array:
        """P(y = 1 | x, h), eq. 7."""
        factors = (given @ self.input_weights) * (hidden @ self.hidden_weights)
        return sigmoid(factors @ self.output_weights.T + self.output_bias)

    def statistics(self, output: Array, hidden: Array, given: Array) -> dict[str, Array]:
        """-dE/dθ for each parameter, averaged over the rows."""
        x, y, h = given @ self.input_weights, output @ self.output_weights, hidden @ self.hidden_weights
        return {
            "input_weights": given.T @ (y * h) / len(output),
            "output_weights": output.T @ (x * h) / len(output),
            "hidden_weights": hidden.T @ (x * y) / len(output),
            "output_bias": output.mean(0),
            "hidden_bias": hidden.mean(0),
        }


def contrastive_divergence(
    rbm: Rbm | GatedRbm, data: Array, *given: Array, rng: np.random.Generator | None = None
) -> dict[str, Array]:
    """CD-1: for each parameter, the direction that raises the likelihood of `data` (rows), the bracket of eq. 4.

    `given` is a gated machine's input image. The reconstruction is the mean, which has less variance than a sample.
    """
    hidden = rbm.hidden(data, *given)
    reconstruction = rbm.visible(sample_binary(hidden, rng), *given)
    positive = rbm.statistics(data, hidden, *given)
    negative = rbm.statistics(reconstruction, rbm.hidden(reconstruction, *given), *given)
    return {name: positive[name] - negative[name] for name in positive}
