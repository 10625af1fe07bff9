"""`pursuit play`"""

from argparse import Namespace
from contextlib import suppress

from pursuit_nodes.nodes.player import Player
from pursuit_nodes.nodes.process import ros_context
from pursuit_nodes.recordings.calibration import read_calibration
from pursuit_nodes.recordings.opening import open_recording


def main(arguments: Namespace) -> None:
    camera = read_calibration(arguments.calibration) if arguments.calibration else None
    with (
        open_recording(arguments.input, dict(arguments.topic), arguments.fps, arguments.poses) as recording,
        ros_context(arguments.ros),
        suppress(KeyboardInterrupt),
    ):
        player = Player(recording, camera, arguments.rate, arguments.clock)
        player.get_logger().info(", ".join(f"{topic} from {source}" for topic, source in recording.sources.items()))
        player.play(arguments.loop)
