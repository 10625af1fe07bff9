"""Real nodes in real processes over real DDS, and a probe node that talks to them."""

import itertools
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from pursuit_nodes.nodes.conversions import ros_type
from pursuit_nodes.nodes.dds import PROFILE_VARIABLES, confine_to_this_machine, offer_dds_profile
from pursuit_nodes.recordings.typestore import serialise

# Generous, since the first start compiles and the machine may be busy. No test asserts a speed.
START_TIMEOUT_S, TIMEOUT_S = 240, 30
DOMAINS = itertools.cycle(range(20, 60))

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
confine_to_this_machine()
offer_dds_profile()


def command_for(executable):
    """As the installed executable does, but found without knowing where it was installed."""
    entry = "main" if executable == "pursuit" else executable
    return [sys.executable, "-c", f"from pursuit_nodes.cli.main import {entry}; raise SystemExit({entry}())"]


def uses_shared_memory(process):
    return "/dev/shm/fast" in Path(f"/proc/{process.pid}/maps").read_text()


def claim_domain():
    """A domain that no other test run on this machine uses for as long as the socket is open."""
    for domain in itertools.islice(DOMAINS, 40):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0pursuit_nodes test domain {domain}")
        except OSError:
            claim.close()
        else:
            return domain, claim
    raise RuntimeError("every test domain is in use")


class CommanderClock:
    """The steady clock of each commander or guard that `graph` starts from now on. It moves only by `advance`."""

    SITE = """
import mmap, struct, sys, time
with open({path!r}) as file:
    shared = mmap.mmap(file.fileno(), 8, access=mmap.ACCESS_READ)
def monotonic(real=time.monotonic):
    ours = sys._getframe(1).f_globals["__name__"].endswith(("pan_tilt_commander", "flight_guard"))
    return struct.unpack("d", shared)[0] if ours else real()
time.monotonic = monotonic
"""

    def __init__(self, graph):
        path = graph.folder / "clock"
        self._seconds = np.memmap(path, float, "w+", shape=1)
        (graph.folder / "sitecustomize.py").write_text(self.SITE.format(path=str(path)))
        graph.environment["PYTHONPATH"] = os.pathsep.join([str(graph.folder), *sys.path])

    def advance(self, seconds):
        self._seconds += seconds


class Heard(list):
    """The messages of one topic; `times` holds when each came, on the steady clock."""

    def __init__(self):
        super().__init__()
        self.times = []

    def add(self, message):
        self.times.append(time.monotonic())
        self.append(message)


class Graph:
    def __init__(self, folder, quiet=False):
        (self.domain, self._claim), self.folder, self._quiet = claim_domain(), folder, quiet
        self.environment = {**os.environ, "ROS_DOMAIN_ID": str(self.domain), "ROS_LOG_DIR": str(folder)}
        for name in PROFILE_VARIABLES:  # the nodes must find the profile themselves
            self.environment.pop(name, None)
        self._processes, self._publishers, self._clients = [], {}, {}

    def __enter__(self):
        self._context = rclpy.Context()
        rclpy.init(
            args=[], context=self._context, domain_id=self.domain, signal_handler_options=SignalHandlerOptions.NO
        )
        self.node = rclpy.create_node("probe", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.send_signal(signal.SIGTERM)
        for process in self._processes:
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            if not self._quiet:
                print(self.log(process))  # pytest shows it if the test failed
        self._closing.set()
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        rclpy.shutdown(context=self._context)
        self._claim.close()

    def _spin(self):
        while not self._closing.is_set():
            self._executor.spin_once(0.05)

    def start(self, executable, *arguments, ros=(), **parameters):
        """Start one of our executables. `ros` holds further words for after `--ros-args`."""
        pairs = (f"{name}:={str(v).lower() if isinstance(v, bool) else v}" for name, v in parameters.items())
        ros = [*map(str, ros), *(word for pair in pairs for word in ("-p", pair))]
        return self.run([*command_for(executable), *map(str, arguments), *(["--ros-args", *ros] if ros else [])])

    def run(self, command):
        log = self.folder / f"process_{len(self._processes)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(command, stdout=file, stderr=file, env=self.environment)
        process.log = log
        self._processes.append(process)
        return process

    @staticmethod
    def log(process):
        return process.log.read_text()

    def ready(self, *nodes):
        """Wait until these nodes have finished starting."""
        for name in nodes:
            client = self.node.create_client(Trigger, f"{name}/reset")
            self.until(client.service_is_ready, f"{name} to start", START_TIMEOUT_S, self._check_none_failed)

    def _check_none_failed(self):
        assert not [process for process in self._processes if (process.poll() or 0) > 0]

    def until(self, condition, what="", seconds=TIMEOUT_S, meanwhile=None, period=0.01):
        """Wait for `condition()`, calling `meanwhile()` each `period`."""
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, f"gave up waiting for {what}"
            if meanwhile:
                meanwhile()
            time.sleep(period)
        return result

    def discovered(self, *nodes):
        """Wait until these nodes know of all our subscriptions and clients.

        Only our own side of discovery can be asked. But announcements arrive in order, so a node that has answered a
        new subscription has heard of the earlier ones.
        """
        heard = set()
        subscription = self.node.create_subscription(
            DiagnosticArray, "/diagnostics", lambda report: heard.add(report.status[0].name), 50
        )
        self.until(lambda: heard >= {name.lstrip("/") for name in nodes}, f"{nodes} to discover us")
        subscription.callback = lambda _: None

    def watch(self, seconds):
        """Give something that must not happen the time to happen."""
        time.sleep(seconds)

    def listen(self, kind, topic, matched=True):
        heard = Heard()
        self.node.create_subscription(ros_type(kind), topic, heard.add, 200)
        if matched:
            self.until(lambda: self.node.count_publishers(topic), f"a publisher of {topic}")
        return heard

    def advertise(self, kind, topic, subscribers=1, **qos):
        publisher = self.node.create_publisher(ros_type(kind), topic, QoSProfile(**{"depth": 100, **qos}))
        self._publishers[topic] = publisher
        self.until(lambda: publisher.get_subscription_count() >= subscribers, f"subscribers of {topic}")
        return publisher

    def publish(self, topic, message, subscribers=1):
        """`message` is from `typestore.build`. The first one on a topic waits for a subscriber."""
        if topic not in self._publishers:
            self.advertise(message.__msgtype__, topic, subscribers)
        self._publishers[topic].publish(serialise(message))

    def call(self, kind, service, **fields):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
            self.discovered(service.rpartition("/")[0])  # or the answer could be lost
        self.until(self._clients[service].service_is_ready, service)
        answer = self._clients[service].call_async(kind.Request(**fields))
        self.until(answer.done, f"an answer from {service}")
        return answer.result()

    def set_parameter(self, node, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]
