"""`pursuit play`"""

from argparse import Namespace
from contextlib import suppress

from pursuit_nodes.messages.lens import is_rectified
from pursuit_nodes.nodes.player import Player
from pursuit_nodes.nodes.process import ros_context
from pursuit_nodes.recordings.calibration import read_calibration
from pursuit_nodes.recordings.opening import open_recording


def main(arguments: Namespace) -> None:
    with (
        open_recording(arguments.input, dict(arguments.topic), arguments.fps, arguments.poses) as recording,
        ros_context(arguments.ros),
        suppress(KeyboardInterrupt),
    ):
        rectified = is_rectified(recording.camera_topic)
        camera = read_calibration(arguments.calibration, rectified) if arguments.calibration else None
        player = Player(recording, camera, arguments.rate, arguments.clock)
        player.get_logger().info(", ".join(f"{topic} from {source}" for topic, source in recording.sources.items()))
        player.play(arguments.loop)
