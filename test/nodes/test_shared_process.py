import threading

from pursuit_nodes.nodes import shared_process
from pursuit_nodes.nodes.shared_process import SharedProcess


def waits(shared, stamp):
    """A thread that waits on `stamp`, after it has had the chance to finish."""
    thread = threading.Thread(target=shared.await_answer, args=(stamp,), daemon=True)
    thread.start()
    thread.join(0.5)
    return thread


def test_depth_waits_for_pursuit_only_while_pursuit_answers(monkeypatch):
    shared = SharedProcess()
    monkeypatch.setattr(shared_process, "LONGEST_WAIT", 60)
    assert not waits(shared, 1).is_alive()
    shared.answered(1)
    depth = waits(shared, 2)
    assert depth.is_alive()
    shared.answered(2)
    depth.join(30)
    assert not depth.is_alive()

    monkeypatch.setattr(shared_process, "LONGEST_WAIT", 0)
    shared.await_answer(3)
    monkeypatch.setattr(shared_process, "LONGEST_WAIT", 60)
    assert not waits(shared, 4).is_alive()
