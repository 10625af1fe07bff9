"""Starting, spinning and stopping nodes, so that a signal always ends in a stop command."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import rclpy
import yaml
from rclpy.signals import SignalHandlerOptions

from pursuit_nodes.errors import InputError
from pursuit_nodes.interruption import deferred_interrupt
from pursuit_nodes.nodes.precedence import YieldingExecutor
from pursuit_nodes.nodes.shared_process import SharedProcess
from pursuit_nodes.nodes.stage_node import StageNode
from pursuit_nodes.nodes.wiring import DDS_PROFILE
from pursuit_nodes.parameters import parse_value, read_parameter_file
from pursuit_nodes.stages import PIPELINES

PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
DELIVERY_SECONDS = 0.1  # for the stop commands to leave before the middleware does
DEPTH_NICENESS = 10  # so that pursuit's processes get a core first
SWITCH_SECONDS = 5e-4  # Python's own 5 ms would be added to each hand-over between threads


@contextmanager
def ros_context(arguments: Sequence[str]) -> Iterator[None]:
    """ROS, started with `arguments` (`--ros-args ...`) and without its signal handlers."""
    offer_dds_profile()
    with TemporaryDirectory() as folder:
        try:
            rclpy.init(args=_with_clean_files(arguments, Path(folder)), signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:
            raise InputError(f"ROS refuses the arguments: {str(error).splitlines()[0]}") from error
    try:
        yield
    finally:
        rclpy.try_shutdown()


def run_stages(groups: Sequence[Sequence[str]], arguments: Sequence[str]) -> None:
    """Run these stages' nodes until a signal. More than one hand their results over in memory."""
    cv2.setNumThreads(1)
    links = SharedProcess() if sum(map(len, groups)) > 1 else None
    if all(stage in PIPELINES["depth"] for group in groups for stage in group):
        os.nice(DEPTH_NICENESS)
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))  # on waking, it pushes no one aside
    with ros_context(arguments):
        nodes = [[_node_class(stage)(links) for stage in group] for group in groups]
        with deferred_interrupt() as stop:
            spin(nodes, stop)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C under `ros2 launch` comes twice


def spin(groups: Sequence[Sequence[StageNode]], stop: threading.Event) -> None:
    """Spin each group on its own thread until `stop` is set; then halt and destroy the nodes."""
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.freeze()  # a collection that went through all that is loaded would hold the watchdogs up for 70 ms
    executors = [YieldingExecutor(nodes[0].precedence) for nodes in groups]
    failures: list[BaseException] = []

    def work(executor: YieldingExecutor, nodes: Sequence[StageNode]) -> None:
        try:
            for node in nodes:
                executor.add_node(node)
            while not stop.is_set():
                executor.spin_once()
        except BaseException as error:
            failures.append(error)
            stop.set()
        finally:
            for node in nodes:
                node.switch(False)

    threads = [threading.Thread(target=work, args=pair) for pair in zip(executors, groups, strict=True)]
    for thread in threads:
        thread.start()
    # The kernel may give the signal to a middleware thread, and then only a wake-up lets Python see it.
    while not stop.is_set():
        time.sleep(0.03)
    for executor in executors:
        executor.wake()
    for thread in threads:
        thread.join()
    time.sleep(DELIVERY_SECONDS)
    for executor, nodes in zip(executors, groups, strict=True):
        executor.shutdown()
        for node in nodes:
            node.close()
    if failures:
        raise failures[0]


def _node_class(stage: str) -> Any:
    return getattr(import_module(f"pursuit_nodes.nodes.{stage}"), f"{stage.title().replace('_', '')}Node")


def confine_to_this_machine() -> None:
    """For this process and its children, before ROS starts."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":  # which has only the older variable
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)


def offer_dds_profile() -> None:
    # Humble's ROS_LOCALHOST_ONLY adds a loopback transport beside a profile's, which would stay open.
    own = any(map(os.environ.get, (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")))
    own = own or any(Path().glob("DEFAULT_FAST*_PROFILES.xml"))
    if not own and os.environ.get("ROS_LOCALHOST_ONLY") != "1":
        old = os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy")
        os.environ[PROFILE_VARIABLES[old]] = str(DDS_PROFILE)


def _with_clean_files(arguments: Sequence[str], folder: Path) -> list[str]:
    """ROS's own YAML reader refuses lists such as `[0, 1.5]`, and its errors name no cause."""
    cleaned = list(arguments)
    for index, (flag, name) in enumerate(pairwise(arguments), 1):
        if flag == "--params-file":
            cleaned[index] = str(folder / f"{index}.yaml")
            sections = {pattern: {"ros__parameters": v} for pattern, v in read_parameter_file(Path(name)).items() if v}
            Path(cleaned[index]).write_text(yaml.safe_dump(sections, sort_keys=False), encoding="utf-8")
        elif flag in ("-p", "--param") and ":=[" in name:
            key, _, text = name.partition(":=")
            cleaned[index] = f"{key}:={parse_value(key, text)}"
    return cleaned
