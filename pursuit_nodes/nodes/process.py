"""Starting, spinning and stopping nodes, so that a signal always ends in a stop command."""

import gc
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import rclpy
import yaml
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from pursuit_nodes.errors import InputError
from pursuit_nodes.interruption import deferred_interrupt
from pursuit_nodes.nodes.dds import avoid_shared_memory, offer_dds_profile
from pursuit_nodes.nodes.hand_over import HandOver
from pursuit_nodes.nodes.stage_node import StageNode
from pursuit_nodes.parameters import parse_value, read_parameter_file
from pursuit_nodes.stages import COMMANDER, GUARD, PIPELINES

DELIVERY_S = 0.1  # for the stop commands to leave before the middleware does
SIGNAL_POLL_S = 0.03


@contextmanager
def ros_context(arguments: Sequence[str], nodes: Sequence[str] = ()) -> Iterator[None]:
    """ROS, started with `arguments` (`--ros-args ...`) and without its signal handlers, for these of our `nodes`."""
    with TemporaryDirectory() as folder:
        if list(nodes) in ([COMMANDER], [GUARD]):
            avoid_shared_memory(Path(folder))
        else:
            offer_dds_profile()
        try:
            rclpy.init(
                args=_with_clean_files(arguments, nodes, Path(folder)), signal_handler_options=SignalHandlerOptions.NO
            )
        except RuntimeError as error:
            raise InputError(f"ROS refuses the arguments: {str(error).splitlines()[0]}") from error
        try:
            yield
        finally:
            rclpy.try_shutdown()


def run_nodes(names: Sequence[str], arguments: Sequence[str], ended: Callable[[], bool] = lambda: False) -> None:
    """Run these nodes until a signal, or until `ended`. Each pipeline has a thread, so depth holds up no pursuit."""
    with ros_context(arguments, names):
        hand_over = HandOver(in_memory=len(names) > 1)
        nodes: dict[str, Any] = {}
        for name in names:
            kind = getattr(import_module(f"pursuit_nodes.nodes.{name}"), f"{name.title().replace('_', '')}Node")
            if name in (COMMANDER, GUARD, "simulator"):
                nodes[name] = kind()
            elif name == "motion_energy" and "motion_encoder" in nodes:
                nodes[name] = kind(hand_over, nodes["motion_encoder"].camera)
            else:
                nodes[name] = kind(hand_over)
        depth = [nodes.pop(name) for name in PIPELINES["depth"] if name in nodes]
        with deferred_interrupt() as stop:
            spin([group for group in (list(nodes.values()), depth) if group], stop, ended)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C under `ros2 launch` comes twice


def spin(
    groups: Sequence[Sequence[StageNode]], stop: threading.Event, ended: Callable[[], bool] = lambda: False
) -> None:
    """Spin each group on its own thread until `stop` is set or `ended`; then halt and destroy the nodes."""
    gc.freeze()  # a collection that went through all that is loaded would hold the watchdogs up for 30 to 60 ms
    executors = [SingleThreadedExecutor() for _ in groups]

    def work(executor: SingleThreadedExecutor, nodes: Sequence[StageNode]) -> None:
        try:
            for node in nodes:
                executor.add_node(node)
            while not stop.is_set():
                executor.spin_once()
        finally:
            stop.set()
            for node in nodes:
                node.set_enabled(False)

    with ThreadPoolExecutor(len(groups)) as threads:
        outcomes = threads.map(work, executors, groups)
        # The kernel may give the signal to a middleware thread, and then only a wake-up lets Python see it.
        while not (stop.is_set() or ended()):
            time.sleep(SIGNAL_POLL_S)
        stop.set()
        for executor in executors:
            executor.wake()
    time.sleep(DELIVERY_S)
    for executor, nodes in zip(executors, groups, strict=True):
        executor.shutdown()
        for node in nodes:
            node.destroy_node()
    list(outcomes)  # raises what ended a thread


def _with_clean_files(arguments: Sequence[str], nodes: Sequence[str], folder: Path) -> list[str]:
    """ROS's own YAML reader refuses lists such as `[0, 1.5]`, and its errors name no cause."""
    cleaned = list(arguments)
    for index, (flag, name) in enumerate(pairwise(arguments), 1):
        if flag == "--params-file":
            cleaned[index] = str(folder / f"{index}.yaml")
            given = read_parameter_file(Path(name), nodes)
            sections = {pattern: {"ros__parameters": values} for pattern, values in given.items() if values}
            Path(cleaned[index]).write_text(yaml.safe_dump(sections, sort_keys=False), encoding="utf-8")
        elif flag in ("-p", "--param") and ":=[" in name:
            key, _, text = name.partition(":=")
            cleaned[index] = f"{key}:={parse_value(key, text)}"
    return cleaned
