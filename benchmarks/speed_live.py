"""The nodes, live: how many frames are answered and how soon, how fast they stop, and what they cost at rest."""

import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from ros_graph import START_TIMEOUT_S, Graph
from speed_feed import Ear, Feed
from speed_footage import FPS, Footage
from std_srvs.srv import SetBool

from pursuit_nodes.interfaces import FLOAT_ARRAY, IMAGE, STAMPED_TWIST
from pursuit_nodes.messages.gaze import STATE
from pursuit_nodes.nodes.dds import DDS_PROFILE, PROFILE_VARIABLES
from pursuit_nodes.stages import COMMANDER, GUARD, PIPELINES, STAGES

SETTLING_FRAMES = 30
COMMANDS_OF = {
    "two": [("pursuit", "run", "--no-commander"), (COMMANDER,)],
    "guarded": [("pursuit", "run", "--no-commander"), (COMMANDER,), (GUARD,)],
    "three": [*(("pursuit", "run", "--no-commander", "--only", name) for name in PIPELINES), (COMMANDER,)],
    "six": list(zip(STAGES)),
}


@contextmanager
def running(
    footage: Footage, how: str, form: str = "raw", **parameters: object
) -> Iterator[tuple[Feed, list[subprocess.Popen]]]:
    """`how` is two, as the launch files start; guarded, with the guard; three, with depth apart; six; or csrt."""
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder), quiet=True) as graph:
        graph.environment["ROS_PYTHON_CHECK_FIELDS"] = "0"  # as users run; the tests check every byte of an image
        if how == "csrt":
            peer = Path(__file__).with_name("speed_csrt_node.py")
            graph.environment = {name: value for name, value in graph.environment.items() if "THREADS" not in name}
            graph.environment |= dict.fromkeys(PROFILE_VARIABLES, str(DDS_PROFILE))
            processes = [graph.run([sys.executable, str(peer), *map(str, footage.box())])]
        else:
            processes = [graph.start(*words, target=footage.box(), **parameters) for words in COMMANDS_OF[how]]
            graph.ready(*STAGES, *[GUARD] * (how == "guarded"))
        yield Feed(graph, footage, form), processes


def cpu_seconds(processes: list[subprocess.Popen]) -> float:
    return sum(sum(psutil.Process(process.pid).cpu_times()[:2]) for process in processes)


def megabytes(processes: list[subprocess.Popen]) -> float:
    """Resident. Of several processes, each counts its share of the pages that it shares."""
    sizes = [psutil.Process(process.pid).memory_full_info() for process in processes]
    return (sizes[0].rss if len(sizes) == 1 else sum(size.pss for size in sizes)) / 2**20


def live(footage: Footage, how: str, seconds: float, form: str = "raw", **parameters: object) -> dict[str, float]:
    with running(footage, how, form, **parameters) as (feed, processes):
        twists, depths = Ear(feed.graph, STAMPED_TWIST, "gaze/twist"), Ear(feed.graph, IMAGE, "depth/image")
        commands = twists if how == "csrt" else Ear(feed.graph, FLOAT_ARRAY, "pan_tilt/commands")
        states = Ear(feed.graph, STATE, "gaze/state")
        feed.graph.watch(1.5)
        feed.send(SETTLING_FRAMES)
        began = cpu_seconds(processes)
        stamps = feed.send(round(seconds * FPS))
        rate = 1e9 / np.mean(np.diff(stamps))
        figures = {"CPU %": 100 * (cpu_seconds(processes) - began) * rate / len(stamps), "MB": megabytes(processes)}
        feed.send(12)  # the paper preset answers ten frames late
        feed.graph.watch(0.5)
        turned, ranged = twists.first_answers(), depths.first_answers()
        if how != "csrt":
            figures["pursuing %"] = 100 * np.mean([state.start.endswith(b"purs") for state in states.taken()])
        sent, came = np.array([*(command[:2] for command in commands.taken()), (2**62, 2**62)]).T
    # A command has no stamp. A frame's is the first sent with or after its twist, and counts no sooner than that.
    delays = [
        (max(twist.came, came[np.searchsorted(sent, twist.sent)]) - stamp) / 1e6
        for stamp in stamps
        if (twist := turned.get(stamp))
    ]
    return {
        "sent Hz": rate,
        "command %": 100 * sum(delay < 1000 for delay in delays) / len(stamps),
        "both %": 100 * sum(stamp in turned and stamp in ranged for stamp in stamps) / len(stamps),
        "depth Hz": sum(stamp in ranged for stamp in stamps[1:]) / ((stamps[-1] - stamps[0]) / 1e9),
        "median ms": float(np.median(delays)),
        "99th ms": float(np.percentile(delays, 99)),
        **figures,
    }


def stopping(footage: Footage, how: str, tries: int) -> Iterator[tuple[str, dict[str, float]]]:
    """Milliseconds from each failure to the zero velocity after which none other comes.

    SIGSTOP, which may catch the middleware with a lock held, gets all the `tries`, and each other failure a tenth.
    """

    def disable(node: str) -> Callable[[bool], object]:
        client = graph.node.create_client(SetBool, f"{node}/enable")
        graph.until(client.service_is_ready, node)
        return lambda failed: client.call_async(SetBool.Request(data=not failed))

    def kill(failed: bool) -> None:
        if failed:
            processes[0].kill()
        else:
            processes[0] = graph.run(processes[0].args)

    def turn() -> None:
        graph.publish("target", feed.target(), subscribers=0)
        feed.send(10)

    rng = np.random.default_rng(0)
    with running(footage, how, mode="velocity", pan_travel="continuous", starts_at_home=True) as (feed, processes):
        graph = feed.graph
        failures = {
            "images stop": lambda _: None,
            "encoder off": disable("motion_encoder"),
            "commander off": disable("pan_tilt_commander"),
            "SIGSTOP": lambda failed: processes[0].send_signal(signal.SIGSTOP if failed else signal.SIGCONT),
            "SIGKILL": kill,
        }
        feed.joint_states = False  # a head that stood still would be stopped for that
        commands = graph.listen(FLOAT_ARRAY, "pan_tilt/commands")
        for name, fail in failures.items():
            stops = []
            for _ in range(tries if name == "SIGSTOP" else tries // 10):
                graph.until(lambda: commands and any(commands[-1].data), "motion", START_TIMEOUT_S, turn, period=0)
                began = time.monotonic()
                time.sleep(rng.uniform(0, 1 / FPS))  # to meet every part of a frame's work
                began = began if name == "images stop" else time.monotonic()
                fail(True)
                feed.send(0 if name == "images stop" else 10)
                graph.until(lambda: not any(commands[-1].data), "a stop")
                graph.watch(0.2)
                last = max(index for index, command in enumerate(commands) if any(command.data))
                stops.append(1e3 * (commands.times[last + 1] - began))
                fail(False)
            yield name, {"tries": len(stops), "median ms": float(np.median(stops)), "worst ms": max(stops)}


def resting(footage: Footage, how: str) -> dict[str, float]:
    """From the command to the first twist and depth with frames flowing, then the CPU without any."""
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder), quiet=True) as graph:
        twists, depths = (
            graph.listen(*pair, matched=False) for pair in ((STAMPED_TWIST, "gaze/twist"), (IMAGE, "depth/image"))
        )
        feed, began = Feed(graph, footage), time.monotonic()
        processes = [graph.start(*words) for words in COMMANDS_OF[how]]
        while not (twists and depths):
            feed.send(2)
        graph.watch(4)
        idle = cpu_seconds(processes)
        graph.watch(10)
        idle = 10 * (cpu_seconds(processes) - idle)
        return {"first twist s": twists.times[0] - began, "first depth s": depths.times[0] - began, "idle CPU %": idle}


def soak(footage: Footage, minutes: int) -> dict[str, float]:
    """Growth is of the heap: the kernel may drop unused pages of libraries, which would hide it in the total."""
    with running(footage, "two") as (feed, processes):
        depths, sizes = Ear(feed.graph, IMAGE, "depth/image"), []
        for _ in range(1 + minutes):
            feed.send(60 * FPS)
            memory = psutil.Process(processes[0].pid).memory_info()
            sizes.append((memory.rss / 2**20, (memory.rss - memory.shared) / 2**20))
            maps = len(depths.taken())
    totals, heaps = zip(*sizes, strict=True)
    growth = 100 * (heaps[-1] / heaps[0] - 1)
    return {"most MB": max(totals), "heap MB": heaps[0], "at last": heaps[-1], "growth %": growth, "maps": maps}
