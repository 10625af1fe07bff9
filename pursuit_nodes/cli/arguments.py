"""The command line's grammar. It imports nothing heavy, so that `--help` is quick."""

import argparse
import math
import re
from pathlib import Path
from typing import Any, NoReturn

from pursuit_nodes import __version__
from pursuit_nodes.settings import PRESETS
from pursuit_nodes.stages import PIPELINES

INPUT_HELP = "a ROS 1 or ROS 2 bag, a video or a folder of images"


class OneLineParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def build_parser() -> argparse.ArgumentParser:
    parser = OneLineParser("pursuit", description="Follow a target and measure depth, from one camera.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, epilog: str | None = None) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.", epilog=epilog)

    ros = "Anything after --ros-args goes to ROS: -p name:=value, -r from:=to, --params-file FILE."

    demo = command("demo", "let the real nodes fly a simulated drone after a walker")
    _add_output(demo, default="demo")
    demo.add_argument("--seconds", type=_positive, default=20.0, help="length of the flight (default: 20)")

    replay = command("replay", "process every frame of a recording, without ROS")
    replay.add_argument("inputs", nargs="+", metavar="INPUT", help=f"{INPUT_HELP}; several get a folder each")
    _add_output(replay)
    text = "in the first frame that is run: a box x,y,w,h, a pixel x,y, or auto; `pursuit targets` offers boxes"
    replay.add_argument("--target", type=_target, help=text)
    replay.add_argument("--only", choices=tuple(PIPELINES), help="run just that pipeline")
    replay.add_argument(
        "--no-preview", action="store_true", help="leave out the video, and the bag's pictures and clouds"
    )
    _add_recording_options(replay)
    _add_settings(replay)
    replay.add_argument("--jobs", type=_natural, default=0, help="recordings at a time (default: one for each core)")
    replay.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, which must share the files")

    targets = command("targets", "draw one frame with rulers, and label what moves in it with its --target")
    targets.add_argument("input", metavar="INPUT", help=INPUT_HELP)
    _add_output(targets, default="targets")
    _add_topic(targets)
    _add_timing(targets, "the frame's time, in seconds into the recording (default: 0)")

    run = command("run", "run all six nodes: the commander in one process, and the rest in another", ros)
    run.add_argument("--only", choices=tuple(PIPELINES), help="just that pipeline's three nodes")
    run.add_argument("--no-commander", action="store_true", help="leave out pan_tilt_commander, to start it yourself")

    play = command("play", "publish a recording, camera or stream", ros)
    play.add_argument("input", metavar="INPUT", help=f"{INPUT_HELP}; /dev/video0; an rtsp:// or udp:// address")
    play.add_argument("--rate", type=_positive, default=1.0, help="times the recorded speed (default: 1)")
    play.add_argument("--loop", action="store_true", help="start again at the end")
    play.add_argument("--clock", action="store_true", help="publish /clock, for nodes with use_sim_time")
    _add_recording_options(play)

    train = command("train", "make the weights of one pipeline")
    train.add_argument("pipeline", choices=("pursuit", "depth"))
    _add_output(train, default="weights")
    train.add_argument("--preset", choices=PRESETS, help="only that preset's models (default: both)")
    _add_learning(train, train, "photographs to learn from and to texture scenes with")
    adapting = train.add_argument_group("adapting depth to your camera and terrain")
    text = "a bag, or a sequence as `evaluate` reads it, with true depth or poses"
    adapting.add_argument("--from", dest="recording", type=_path, metavar="INPUT", help=text)
    _add_topic(adapting)
    _add_calibration(adapting)
    _add_parameters(adapting)

    babble = command("babble", "move the head in small saccades, to learn it and the gaze layer without labels", ros)
    _add_output(babble, default="babbled")
    babble.add_argument("--head", type=_path, metavar="FILE", help="the head's parameter file, with its limits")
    babble.add_argument("--seconds", type=_positive, default=120.0, help="how long the head moves (default: 120)")
    babble.add_argument("--weights", type=_path, metavar="DIR", help="take the motion encoder from this folder")
    babble.add_argument("--seed", type=_natural, default=0)

    evaluate = command("evaluate", "score tracking or depth against ground truth")
    evaluate.add_argument("pipeline", choices=("tracking", "depth"))
    evaluate.add_argument("inputs", nargs="+", type=_path, metavar="INPUT", help="sequences, folders of them, or bags")
    _add_output(evaluate, default="evaluation")
    evaluate.add_argument("--no-poses", action="store_true", help="hide the poses, and scale each map to the truth")
    _add_topic(evaluate)
    _add_settings(evaluate)

    _add_papers(command("reproduce", "redo a paper's experiments, and set our numbers beside its own"))
    return parser


def _add_papers(reproduce: argparse.ArgumentParser) -> None:
    papers = reproduce.add_subparsers(dest="paper", required=True)
    pursuit = papers.add_parser("pursuit", help="Yogeswaran and Payeur's model of smooth pursuit")
    depth = papers.add_parser("depth", help="Feinman's thesis on depth from optical flow")
    for paper, photos, videos in (
        (pursuit, "photographs to learn from, or van Hateren's .iml and .imc files", "natural video to learn from"),
        (depth, "photographs to texture the forests with", "drone footage to show the depth of"),
    ):
        _add_output(paper, default="reproduction")
        size = paper.add_mutually_exclusive_group()
        size.add_argument("--quick", action="store_true", help="a small run of under five minutes")
        _add_learning(paper, size, photos)
        text = f"{videos}; each {INPUT_HELP}"
        paper.add_argument("--videos", type=_path, nargs="+", action="extend", default=[], metavar="INPUT", help=text)
    pursuit.add_argument("--held-out", type=_path, metavar="DIR", help="photographs to test on (default: every eighth)")
    text = "labelled tracking sequences to follow and score, or folders of them"
    pursuit.add_argument("--sequences", type=_path, nargs="+", action="extend", default=[], metavar="DIR", help=text)
    text = "a video without labels, and the pixel to follow from its first frame"
    pursuit.add_argument("--follow", type=_video_at, action="append", default=[], metavar="INPUT@x,y", help=text)


def _video_at(text: str) -> tuple[Path, tuple[float, ...]]:
    video, _, pixel = text.rpartition("@")
    if not video:
        raise argparse.ArgumentTypeError(f"expected INPUT@x,y, not {text!r}")
    return _path(video), _numbers(pixel, (2,), "INPUT@x,y")


def _add_output(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    text = "the folder to write into" + (f" (default: {default})" if default else "")
    parser.add_argument("--out", type=_path, default=default, required=default is None, metavar="DIR", help=text)
    parser.add_argument("--overwrite", action="store_true", help="replace the outputs of an earlier run")


def _add_learning(parser: argparse.ArgumentParser, size: argparse._ActionsContainer, photos: str) -> None:
    size.add_argument("--effort", type=_positive, default=1.0, help="scales the data and the steps (default: 1)")
    parser.add_argument("--seed", type=_natural, default=0)
    parser.add_argument("--device", default="cpu", help="where torch trains: cpu or cuda (default: cpu)")
    parser.add_argument("--photos", type=_path, metavar="DIR", help=photos)


def _add_topic(parser: argparse._ActionsContainer) -> None:
    text = "which of a bag's topics to use, such as image=/left/image_raw; odom= for none"
    parser.add_argument("--topic", type=_pair, action="append", default=[], metavar="INPUT=TOPIC", help=text)


def _add_calibration(parser: argparse._ActionsContainer) -> None:
    text = "camera_calibration's, Kalibr's, EuRoC's or OpenCV's file"
    parser.add_argument("--calibration", type=_path, metavar="FILE", help=text)


def _add_recording_options(parser: argparse.ArgumentParser) -> None:
    _add_topic(parser)
    _add_calibration(parser)
    text = "the camera's poses (TUM, EuRoC, KITTI or named columns), or a DJI video's .SRT"
    parser.add_argument("--poses", type=_path, metavar="FILE", help=text)
    _add_timing(parser, "skip to this many seconds into the recording")
    parser.add_argument("--end", type=_positive, metavar="S", help="stop this many seconds into the recording")


def _add_timing(parser: argparse.ArgumentParser, start: str) -> None:
    text = "the frame rate of a video or image folder, in place of its own timing"
    parser.add_argument("--fps", type=_positive, help=text)
    parser.add_argument("--start", type=_seconds, metavar="S", help=start)


def _add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--preset", choices=PRESETS, help="paper runs each paper as written")
    _add_parameters(parser)


def _add_parameters(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--weights", type=_path, metavar="DIR", help="a folder made by `pursuit train`")
    parser.add_argument("--params", type=_path, metavar="FILE", help="a parameter file, as the nodes take")
    text = "any of the nodes' parameters, such as speed=2.5"
    parser.add_argument("--set", type=_pair, action="append", default=[], metavar="NAME=VALUE", help=text)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _positive(text: str) -> float:
    (value,) = _numbers(text, (1,), "a number above zero")
    if value <= 0:
        raise argparse.ArgumentTypeError(f"expected a number above zero, not {text!r}")
    return value


def _seconds(text: str) -> float:
    (value,) = _numbers(text, (1,), "seconds from zero up")
    if value < 0:
        raise argparse.ArgumentTypeError(f"expected seconds from zero up, not {text!r}")
    return value


def _natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number from zero up, not {text!r}")
    return int(text)


def _target(text: str) -> Any:
    return text if text == "auto" else _numbers(text.strip("()[] "), (2, 4), "x,y,w,h or x,y or auto")


def _numbers(text: str, counts: tuple[int, ...], wanted: str) -> tuple[float, ...]:
    try:
        values = tuple(map(float, re.split(r"\s*[,;\s]\s*", text.strip())))
    except ValueError:
        values = ()
    if len(values) not in counts or not all(map(math.isfinite, values)):
        raise argparse.ArgumentTypeError(f"expected {wanted}, not {text!r}")
    return values


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name.strip().removesuffix(":"), value.strip()
