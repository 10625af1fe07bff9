"""`pursuit run`"""

from argparse import Namespace

from pursuit_nodes.nodes.process import run_stages
from pursuit_nodes.stages import PIPELINES


def main(arguments: Namespace) -> None:
    # Each group has a thread, so that slow depth holds up no pursuit, and slow tracking no watchdog.
    *tracking, commander = PIPELINES["pursuit"]
    groups = {"pursuit": [tracking, [commander]], "depth": [list(PIPELINES["depth"])]}
    run_stages(groups[arguments.only] if arguments.only else groups["pursuit"] + groups["depth"], arguments.ros)
