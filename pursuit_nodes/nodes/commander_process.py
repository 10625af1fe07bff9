"""The commander as a child process, which stops the head when its parent is killed or stopped."""

import os
import select
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

# Python's first path, the working folder, could hide the package.
PROGRAM = "import sys; del sys.path[0]; from pursuit_nodes.cli.main import child_pan_tilt_commander as m; sys.exit(m())"


@contextmanager
def commander_process(arguments: Sequence[str], wanted: bool) -> Iterator[subprocess.Popen | None]:
    """It ends when its standard input closes. In a session of its own, Ctrl-Z and a group's signals miss it."""
    if not wanted:
        yield None
        return
    command, environment = [sys.executable, "-c", PROGRAM, *arguments], {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, env=os.environ | environment, start_new_session=True
    ) as child:
        yield child


def parent_has_ended() -> bool:
    return bool(select.select([sys.stdin], [], [], 0)[0])
