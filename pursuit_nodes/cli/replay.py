"""`pursuit replay`"""

import sys
from argparse import Namespace

from pursuit_nodes.cli.chosen_settings import chosen_settings
from pursuit_nodes.replay.batch import replay_many
from pursuit_nodes.replay.job import ReplayOptions, replay


def main(arguments: Namespace) -> int:
    poses = arguments.poses and arguments.poses.resolve()
    options = ReplayOptions(
        chosen_settings(arguments),
        arguments.target,
        dict(arguments.topic),
        poses,
        arguments.fps,
        not arguments.no_preview,
    )
    if len(arguments.inputs) > 1 or arguments.scheduler:
        return replay_many(arguments, options)
    summary = replay(arguments.inputs[0], arguments.out, options, arguments.overwrite, alone=True)
    print("Read " + ", ".join(f"{topic} from {source}" for topic, source in summary["topics"].items()))
    for remark in summary["remarks"]:
        print(f"note: {remark}", file=sys.stderr)
    if set(summary["pursuit"]["frames_in_state"]) == {"idle"}:
        cause = "nothing was seen to move by itself" if arguments.target else "no --target was given"
        print(f"note: nothing was pursued: {cause}", file=sys.stderr)
    states = ", ".join(f"{count} {state}" for state, count in summary["pursuit"]["frames_in_state"].items())
    depth = f"{summary['depth']['metric_frames']} in metres, {summary['depth']['relative_frames']} relative"
    print(f"{summary['frames']} frames in {summary['wall_s']:.1f} s. Pursuit: {states}. Depth: {depth}.")
    print(f"Written to {arguments.out}")
    if not summary["complete"]:
        print("note: interrupted; the files hold the frames up to there", file=sys.stderr)
        raise KeyboardInterrupt
    return 0
