"""How our processes use threads and memory. The Python API leaves both to its caller."""

import ctypes
import os
import platform

MALLOC_OPTIONS = {-1: 128 << 20, -3: 32 << 20}  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD, bytes


def tune_process(torch_threads: bool = False) -> None:
    """Call before NumPy is imported. `torch_threads` leaves torch all cores."""
    # Pools wait for each other once a core is busy. On two cores, OpenBLAS's takes the `paper` depth from 39 to 94 ms
    # of CPU a frame, and OpenCV's adds 7 to 20 % to the default's.
    pools = ["OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"]
    for name in pools if torch_threads else [*pools, "OMP_NUM_THREADS", "MKL_NUM_THREADS"]:
        os.environ.setdefault(name, "1")
    # glibc would give each freed frame back to the kernel, and fault the next one in page by page. At 1080p that
    # is 80 to 1000 more faults a frame, and 4 to 14 % more CPU.
    if platform.libc_ver()[0] == "glibc":
        for option, size in MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, size)
