import subprocess
import sys
from pathlib import Path

from pursuit_nodes import __version__

ROOT = Path(__file__).resolve().parent.parent


def test_setup_runs_through_a_link_as_colcons_symlink_install_has_it(tmp_path):
    (tmp_path / "setup.py").symlink_to(ROOT / "setup.py")
    run = subprocess.run([sys.executable, "setup.py", "--version"], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.split()[-1:] == [__version__], run.stderr
