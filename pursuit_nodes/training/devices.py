"""Where torch trains."""

from collections.abc import Callable

import torch

from pursuit_nodes.errors import InputError


def check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"torch cannot use the device {device!r}: {str(error).splitlines()[0]}") from error


def graphed(work: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """`work`, as one CUDA graph on a GPU, where launching a small network's kernels takes longer than running them.

    `work` must read and write the same tensors at each call, and the caller must keep those alive.
    """
    if device.type != "cuda":
        return work
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):  # lazy initialisation must be over before the capture
            work()
    with torch.cuda.graph(graph, stream=stream):
        work()
    return graph.replay
