"""The `pursuit` command and the nodes' executables."""

import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module

from pursuit_nodes.cli.arguments import build_parser
from pursuit_nodes.errors import InputError
from pursuit_nodes.nodes.commander_process import parent_has_ended
from pursuit_nodes.tuning import tune_process

ROS_COMMANDS = ("run", "play", "babble")
INTERRUPTED_STATUS = 130
# What to install for a module that only some commands need.
EXTRAS = {"rclpy": "ros", "cv_bridge": "ros", "embreex": "sim", "distributed": "cluster"}
EXTRAS |= dict.fromkeys(("torch", "onnx", "matplotlib"), "train")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    split = words.index("--ros-args") if "--ros-args" in words and words[0] in ROS_COMMANDS else len(words)
    if "--target" in words[: split - 1]:  # or a box that starts left of the image would pass for an option
        at, split = words.index("--target"), split - 1
        words[at : at + 2] = [f"--target={words[at + 1]}"]
    arguments = build_parser().parse_args(words[:split])
    arguments.ros = words[split:]
    large_matrices = arguments.command == "train" and (arguments.pipeline, arguments.preset) != ("pursuit", "paper")
    tune_process(torch_threads=large_matrices)
    return _reported("pursuit", lambda: import_module(f"pursuit_nodes.cli.{arguments.command}").main(arguments))


def _node_main(name: str, ended: Callable[[], bool] = lambda: False) -> int:
    tune_process()
    return _reported(name, lambda: import_module("pursuit_nodes.nodes.process").run_nodes([name], sys.argv[1:], ended))


motion_encoder = partial(_node_main, "motion_encoder")
gaze_generator = partial(_node_main, "gaze_generator")
pan_tilt_commander = partial(_node_main, "pan_tilt_commander")
child_pan_tilt_commander = partial(pan_tilt_commander, parent_has_ended)
motion_energy = partial(_node_main, "motion_energy")
depth_dbn = partial(_node_main, "depth_dbn")
mrf_smoother = partial(_node_main, "mrf_smoother")
flight_guard = partial(_node_main, "flight_guard")
simulator = partial(_node_main, "simulator")


def _reported(program: str, action: Callable[[], int | None]) -> int:
    """Run `action`. What the user can mend ends in one line, not a traceback."""
    # We name the cause ourselves when a file cannot be decoded.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name need not be UTF-8
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return action() or 0
    except KeyboardInterrupt:
        return INTERRUPTED_STATUS
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = f"{error.strerror}: {error.filename}" if error.strerror and error.filename else str(error)
    except ModuleNotFoundError as error:
        package = (error.name or "").split(".")[0]
        cause = f"{sys.executable} cannot import {package}"
        if package in EXTRAS:
            cause += f"; install pursuit_nodes with its `{EXTRAS[package]}` extra"
        if EXTRAS.get(package) == "ros":
            cause += ", or source your ROS distribution"
    print(f"{program}: {' '.join(cause.split())}", file=sys.stderr)
    return 1
