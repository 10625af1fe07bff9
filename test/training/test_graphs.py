import onnx
import pytest

from pursuit_nodes.training.graphs import GRAPHS
from pursuit_nodes.weights import graph_path


@pytest.mark.parametrize("model", GRAPHS)
def test_the_shipped_graph_is_the_present_wiring(model):
    shipped = onnx.load_from_string(graph_path(model).read_bytes())
    assert shipped == GRAPHS[model](), "run `python -m pursuit_nodes.training.graphs`"
