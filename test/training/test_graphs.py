import numpy as np

from pursuit_nodes.depth.paper import dbn as paper
from pursuit_nodes.depth.paper.packets import BankEnergy
from pursuit_nodes.depth.plane_sweep import dbn as default
from pursuit_nodes.depth.plane_sweep.packets import CHANNELS, PEAKS, Energy
from pursuit_nodes.training.graphs import export


def outputs():
    rng = np.random.default_rng(0)
    energy = Energy(0.0, None, rng.integers(60, 160, (CHANNELS, 13, 21), np.uint8), np.ones((PEAKS, 13, 21)))
    bank_energy = BankEnergy(0.0, None, rng.random((9, 8, 5, 6)))
    return default.ContextDbn("").update(energy).prediction, paper.PaperDbn().update(bank_energy).log_depth


def test_the_shipped_graphs_compute_what_a_fresh_export_does(tmp_path, monkeypatch):
    shipped = outputs()
    export(tmp_path / default.MODEL, tmp_path / paper.MODEL)
    for module in (default, paper):
        monkeypatch.setattr(module, "graph_path", tmp_path.joinpath)
    for old, new in zip(shipped, outputs(), strict=True):
        np.testing.assert_allclose(old, new, rtol=1e-4, err_msg="run `python -m pursuit_nodes.training.graphs`")
