"""`pursuit play`"""

from argparse import Namespace
from contextlib import suppress

from pursuit_nodes.messages.lens import CameraSettings, Lens
from pursuit_nodes.nodes.player import Player
from pursuit_nodes.nodes.process import ros_context
from pursuit_nodes.recordings.opening import open_recording


def main(arguments: Namespace) -> None:
    options = dict(arguments.topic), arguments.fps, arguments.poses, arguments.start, arguments.end
    with (
        open_recording(arguments.input, *options) as recording,
        ros_context(arguments.ros),
        suppress(KeyboardInterrupt),
    ):
        lens = Lens(CameraSettings(calibration=str(arguments.calibration or "")), recording.camera_topic)
        player = Player(recording, lens, arguments.rate, arguments.clock)
        player.get_logger().info(", ".join(f"{topic} from {source}" for topic, source in recording.sources.items()))
        player.play(arguments.loop)
