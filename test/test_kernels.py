import os
import subprocess
import sys

from pursuit_nodes.kernels import COMPILING, NO_CACHE

PROGRAM = """
from pursuit_nodes.kernels import kernel
__name__ = "pursuit_nodes.sample"
@kernel()
def double(x):
    return 2 * x
import sys
sys.modules[__name__] = sys.modules["__main__"]
print(double(21))
"""


def run(folder):
    (folder / "sample.py").exists() or (folder / "sample.py").write_text(PROGRAM)
    environment = {**os.environ, "XDG_CACHE_HOME": str(folder / "home"), "NUMBA_CACHE_DIR": ""}
    done = subprocess.run([sys.executable, folder / "sample.py"], env=environment, capture_output=True, text=True)
    assert done.stdout == "42\n", done.stderr
    return done.stderr.splitlines()


def test_a_read_only_install_compiles_once_and_says_so(tmp_path):
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops even root
    assert [run(tmp_path), run(tmp_path)] == [[COMPILING], []]


def test_with_nowhere_to_write_it_still_runs(tmp_path):
    for name in ("__pycache__", "home"):
        (tmp_path / name).touch()
    assert run(tmp_path) == [NO_CACHE]
