"""`pursuit run`"""

from argparse import Namespace

from pursuit_nodes.nodes.commander_process import commander_process
from pursuit_nodes.stages import COMMANDER, PIPELINES, STAGES


def main(arguments: Namespace) -> int:
    names = PIPELINES[arguments.only] if arguments.only else STAGES
    with commander_process(arguments.ros, COMMANDER in names and not arguments.no_commander) as commander:
        from pursuit_nodes.nodes.process import run_nodes  # which loads while the commander starts

        perception = [name for name in names if name != COMMANDER]
        run_nodes(perception, arguments.ros, lambda: commander is not None and commander.poll() is not None)
    return int(bool(commander and commander.returncode))
