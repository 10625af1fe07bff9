"""The learning rule of every machine here, on NumPy arrays or torch tensors."""

from pursuit_nodes.boltzmann.rbm import GatedRbm, Rbm
from pursuit_nodes.boltzmann.units import Array, Noise, sample_binary


def contrastive_divergence(
    rbm: Rbm | GatedRbm, data: Array, noise: Noise, *given: Array, steps: int = 1, sample_visible: bool = False
) -> dict[str, Array]:
    """For each parameter, the direction that raises the likelihood of `data` (rows): the bracket of eq. 4.

    `given` is a gated machine's input image. Reconstructions are means, which learn with less noise; with
    `sample_visible` and many Gibbs `steps` the result tends to the exact gradient.
    """
    visible = data
    hidden = data_hidden = rbm.hidden(data, *given)
    for _ in range(steps):
        state = sample_binary(hidden, noise)
        visible = rbm.sample_visible(state, noise, *given) if sample_visible else rbm.visible(state, *given)
        hidden = rbm.hidden(visible, *given)
    positive, negative = rbm.statistics(data, data_hidden, *given), rbm.statistics(visible, hidden, *given)
    return {name: positive[name] - negative[name] for name in positive}
