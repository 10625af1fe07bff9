"""The nodes, live: how many frames are answered and how soon, how fast they stop, and what they cost at rest."""

import os
import signal
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from speed_footage import FPS, FRAME, Footage
from std_srvs.srv import SetBool

from pursuit_nodes.nodes.wiring import ros_type
from pursuit_nodes.pipelines import STAGES
from pursuit_nodes.recordings.cdr import IMAGE, JOINT_STATE, NANOSECONDS, Header, build, image_message, serialise

sys.path.append(str(Path(__file__).resolve().parent.parent / "test"))
from ros_graph import Graph

TWIST, COMMANDS = "geometry_msgs/msg/TwistStamped", "std_msgs/msg/Float64MultiArray"
STAMP = slice(4, 12)  # of a serialised message that starts with a header
SETTLING_FRAMES = 30


class Feed:
    """Publishes the footage at 30 Hz under the wall clock's stamps, and notes when answers come."""

    def __init__(self, graph: Graph, footage: Footage) -> None:
        self.graph, self.footage, self.index = graph, footage, 0
        self._images = graph.advertise(IMAGE, "image", depth=2)
        self._serialised: dict[int, bytes] = {}

    def hear(self, kind: str, topic: str) -> list[tuple[int, bytes]]:
        """When each message came, and its first bytes."""
        heard: list[tuple[int, bytes]] = []
        note = lambda data: heard.append((time.time_ns(), data[:64]))  # noqa: E731
        self.graph.node.create_subscription(ros_type(kind), topic, note, 100, raw=True)
        return heard

    def send(self, count: int) -> list[int]:
        stamps, due = [], time.monotonic()
        for _ in range(count):
            place = self.footage.place(self.index)
            if place not in self._serialised:
                self._serialised[place] = serialise(image_message(Header(0, FRAME), self.footage.frame(place)))
            time.sleep(max(due - time.monotonic(), 0))
            due += 1 / FPS
            stamps.append(now := time.time_ns())
            still = build(JOINT_STATE, header=Header(now, ""), name=["pan", "tilt"], position=(0, 0))
            for topic, message in {**self.footage.companions(self.index, now), "joint_states": still}.items():
                self.graph.publish(topic, message, subscribers=0)
            data = memoryview(self._serialised[place])
            stamp = struct.pack("<iI", *divmod(now, NANOSECONDS))
            self._images.publish(b"".join([data[: STAMP.start], stamp, data[STAMP.stop :]]))
            self.index += 1
        return stamps


@contextmanager
def running(footage: Footage, how: str, **parameters: object) -> Iterator[tuple[Feed, list[subprocess.Popen]]]:
    """`how` is one, six or csrt."""
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder), quiet=True) as graph:
        if how == "csrt":
            peer = Path(__file__).with_name("speed_csrt_node.py")
            processes = [graph.run([sys.executable, str(peer), *map(str, footage.box)])]
        else:
            commands = [("pursuit", "run")] if how == "one" else [(name,) for name in STAGES]
            processes = [graph.start(*words, target=list(footage.box), **parameters) for words in commands]
            graph.ready(*STAGES)
        yield Feed(graph, footage), processes


def first_answers(heard: list[tuple[int, bytes]]) -> dict[int, int]:
    """From each stamp to when it was first answered, in nanoseconds."""
    stamps = ((struct.unpack("<iI", data[STAMP]), when) for when, data in reversed(heard))
    return {sec * NANOSECONDS + nanosec: when for (sec, nanosec), when in stamps}


def cpu_seconds(processes: list[subprocess.Popen]) -> float:
    fields = (Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split() for process in processes)
    return sum(int(row[11]) + int(row[12]) for row in fields) / os.sysconf("SC_CLK_TCK")


def megabytes(processes: list[subprocess.Popen]) -> float:
    """Resident, with shared pages split among the processes that share them."""
    texts = (Path(f"/proc/{process.pid}/smaps_rollup").read_text() for process in processes)
    return sum(int(text.partition("\nPss:")[2].split()[0]) for text in texts) / 1024


def live(footage: Footage, how: str, seconds: float, **parameters: object) -> dict[str, float]:
    with running(footage, how, **parameters) as (feed, processes):
        twists, depths = feed.hear(TWIST, "gaze/twist"), feed.hear(IMAGE, "depth/image")
        commands = twists if how == "csrt" else feed.hear(COMMANDS, "pan_tilt/commands")
        feed.graph.settle(1.5)
        feed.send(SETTLING_FRAMES)
        began = cpu_seconds(processes)
        stamps = feed.send(round(seconds * FPS))
        figures = {"CPU %": 100 * (cpu_seconds(processes) - began) / seconds, "MB": megabytes(processes)}
        feed.send(12)  # the paper preset answers ten frames late
        feed.graph.settle(0.5)
    turned, ranged = first_answers(twists), first_answers(depths)
    # A command has no stamp. A frame's is the first that is not older than its twist, give or take their race to us.
    times = np.array([when for when, _ in commands] + [2**62])
    delays = [(times[np.searchsorted(times, turned[s] - 10**6)] - s) / 1e6 for s in stamps if s in turned]
    return {
        "command %": 100 * sum(delay < 1000 for delay in delays) / len(stamps),
        "both %": 100 * sum(stamp in turned and stamp in ranged for stamp in stamps) / len(stamps),
        "depth Hz": sum(stamp in ranged for stamp in stamps) / seconds,
        "median ms": float(np.median(delays)),
        "99th ms": float(np.percentile(delays, 99)),
        **figures,
    }


def stopping(footage: Footage, how: str) -> dict[str, float]:
    """Milliseconds from each failure to the zero velocity after which none other comes: the worst of three."""

    def disable(node: str) -> Callable[[bool], object]:
        return lambda failed: feed.graph.call(SetBool, f"{node}/enable", data=not failed)

    def end(number: int) -> Callable[[bool], object]:
        return lambda failed: failed and [process.send_signal(number) for process in processes]

    failures = {
        "images stop": lambda _: None,
        "encoder off": disable("motion_encoder"),
        "commander off": disable("pan_tilt_commander"),
        "SIGTERM": end(signal.SIGTERM),
    }
    figures = {}
    with running(footage, how, mode="velocity") as (feed, processes):
        commands = feed.graph.listen(COMMANDS, "pan_tilt/commands")
        feed.graph.settle(1.5)
        for name, fail in failures.items():
            for _ in range(1 if name == "SIGTERM" else 3):
                feed.send(20)
                began = time.monotonic()
                assert any(commands[-1].data), "the head must be moving"
                fail(True)
                feed.send(0 if name == "images stop" else 15)
                feed.graph.settle(0.5)
                last = max(index for index, command in enumerate(commands) if any(command.data))
                figures[name] = max(figures.get(name, 0), 1e3 * (commands.times[last + 1] - began))
                fail(False)
    return figures


def resting(footage: Footage, how: str) -> dict[str, float]:
    """From the command to the first twist and depth with frames flowing, then the CPU without any."""
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder), quiet=True) as graph:
        twists, depths = (
            graph.listen(*pair, matched=False) for pair in ((TWIST, "gaze/twist"), (IMAGE, "depth/image"))
        )
        began = time.monotonic()
        processes = [graph.start(*words) for words in ([("pursuit", "run")] if how == "one" else zip(STAGES))]
        feed = Feed(graph, footage)
        while not (twists and depths):
            feed.send(2)
        graph.settle(4)
        idle = cpu_seconds(processes)
        graph.settle(10)
        idle = 10 * (cpu_seconds(processes) - idle)
        return {"first twist s": twists.times[0] - began, "first depth s": depths.times[0] - began, "idle CPU %": idle}


def soak(footage: Footage, minutes: float) -> dict[str, float]:
    with running(footage, "one") as (feed, processes):
        depths = feed.hear(IMAGE, "depth/image")
        feed.send(60 * FPS)
        first = megabytes(processes)
        feed.send(round(60 * minutes * FPS))
        last = megabytes(processes)
    return {"MB at first": first, "MB at last": last, "growth %": 100 * (last / first - 1), "depth maps": len(depths)}
