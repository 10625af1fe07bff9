"""`pursuit demo`"""

import os
import signal
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from pursuit_nodes.control.flight.settings import VehicleSettings
from pursuit_nodes.errors import InputError
from pursuit_nodes.evaluation.demo import FOLLOW_DISTANCE_M, FPS, write_report
from pursuit_nodes.interfaces import DIAGNOSTICS, FLOAT_ARRAY
from pursuit_nodes.interruption import deferred_interrupt
from pursuit_nodes.messages.depth import DepthOutputSettings, depth_outputs
from pursuit_nodes.messages.flight import flight_outputs
from pursuit_nodes.messages.gaze import GazeOutputSettings, gaze_outputs
from pursuit_nodes.messages.output import Output
from pursuit_nodes.nodes import simulator
from pursuit_nodes.nodes.dds import confine_to_this_machine
from pursuit_nodes.nodes.process import ros_context
from pursuit_nodes.nodes.recorder import Recorder
from pursuit_nodes.recordings.bag_writer import BagWriter
from pursuit_nodes.recordings.output_folder import OutputFolder
from pursuit_nodes.stages import GUARD

BAG, VIDEO, TABLE, LOG = NAMES = ("flight", "demo.mp4", "results.txt", "nodes.log")
DOMAINS = range(70, 100)  # away from the low ids that robots use
START_TIMEOUT_S = 240.0
PROGRAM = "from pursuit_nodes.cli.main import {0}; raise SystemExit({0}())"
PARAMETERS = {
    "simulator": ("sim_piloted:=true", f"sim_fps:={FPS}", "sim_width:=256"),
    GUARD: (f"follow_distance:={FOLLOW_DISTANCE_M}",),
}


def main(arguments: Namespace) -> None:
    output = OutputFolder(arguments.out, NAMES, arguments.overwrite)
    _isolate()
    folder = output.prepare()
    print("Starting the nodes and the simulator (the first start compiles, and takes longer)", flush=True)
    _fly(folder, arguments.seconds)
    table = write_report(folder / BAG, folder / VIDEO)
    (folder / TABLE).write_text(table, encoding="utf-8")
    print(f"\n{table}\nVideo: {folder / VIDEO}\nBag:   {folder / BAG}")


def _isolate() -> None:
    """The demo sends commands, which must never reach a real robot on the network or on this machine."""
    domains = [domain for domain in DOMAINS if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
    os.environ["ROS_DOMAIN_ID"] = str(domains[os.getpid() % len(domains)])
    confine_to_this_machine()


def _fly(folder: Path, seconds: float) -> None:
    outputs: list[Output] = [*gaze_outputs(GazeOutputSettings()), *depth_outputs(DepthOutputSettings())]
    outputs += flight_outputs(VehicleSettings())
    topics = {
        **simulator.TOPICS,
        **{output.topic: output.kind for output in outputs},
        "pan_tilt/commands": FLOAT_ARRAY,
        "/diagnostics": DIAGNOSTICS,
    }
    with deferred_interrupt() as interrupted, ros_context([]), ExitStack() as stack:
        recorder = Recorder(topics, stack.enter_context(closing(BagWriter(folder / BAG))))
        stack.callback(recorder.destroy_node)
        commands = [["-m", "pursuit_nodes", "run"]]
        for node, values in PARAMETERS.items():
            commands.append(["-c", PROGRAM.format(node), "--ros-args", *(w for value in values for w in ("-p", value))])
        children = [stack.enter_context(_child(command, folder / LOG)) for command in commands]

        def spin_until(done: Callable[[], bool], seconds: float) -> bool:
            deadline = time.monotonic() + seconds
            while not done() and time.monotonic() < deadline:
                if interrupted.is_set():
                    raise KeyboardInterrupt
                if any(child.poll() is not None for child in children):
                    last = (folder / LOG).read_text(encoding="utf-8").strip().rpartition("\n")[2]
                    raise InputError(f"a node ended early ({last}); see {folder / LOG}")
                recorder.spin_once(0.1)
            return done()

        def pursuing() -> bool:
            return (state := recorder.last("gaze/state")) is not None and state.data == "pursuing"

        if not spin_until(pursuing, START_TIMEOUT_S):
            raise InputError(f"the nodes did not take up the target; see {folder / LOG}")
        print(f"Flying for {seconds:g} s", flush=True)
        recorder.recording = True
        spin_until(lambda: False, seconds)


@contextmanager
def _child(command: list[str], log: Path) -> Iterator[subprocess.Popen]:
    with log.open("a") as file, subprocess.Popen([sys.executable, *command], stdout=file, stderr=file) as child:
        try:
            yield child
        finally:
            child.send_signal(signal.SIGINT)
            try:
                child.wait(10)
            except subprocess.TimeoutExpired:
                child.kill()
