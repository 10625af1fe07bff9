"""Pursuit on the drone and depth on a ground station, in two network namespaces with a lossy link between them."""

import json
import os
import shutil
import subprocess
import sys
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest
from scenes import Wall

pytest.importorskip("rclpy", reason="needs rclpy: install the `ros` extra, or source a ROS distribution")

import psutil
from ros_graph import command_for, uses_shared_memory

from pursuit_nodes.stages import COMMANDER

LOSS_PERCENT = 5
LISTENER = """
import numpy, rclpy
from sensor_msgs.msg import Image
from geometry_msgs.msg import TwistStamped
rclpy.init()
node = rclpy.create_node("listener")
middle = lambda image: numpy.nanmedian(numpy.frombuffer(image.data, "f4"))
node.create_subscription(Image, "depth/image", lambda m: print("depth", middle(m), flush=True), 9)
node.create_subscription(TwistStamped, "gaze/twist", lambda m: print("twist", m.twist.angular.z, flush=True), 9)
rclpy.spin(node)
"""
REPORTERS = """
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
rclpy.init()
node = rclpy.create_node("listener")
node.create_subscription(DiagnosticArray, "/diagnostics", lambda m: print(m.status[0].name, flush=True), 9)
rclpy.spin(node)
"""


def shell(line):
    return subprocess.run(line, shell=True, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def hosts(tmp_path):
    """For each host, the words that run a command on it."""
    if os.geteuid() or not all(map(shutil.which, ("ip", "nft", "unshare"))):
        pytest.skip("needs root, iproute2 and nftables to make two network namespaces")
    drone, ground = names = [f"pursuit-{os.getpid()}-{host}" for host in ("drone", "ground")]
    with ExitStack() as stack:
        for name in names:
            if subprocess.run(["ip", "netns", "add", name], capture_output=True).returncode:
                pytest.skip("this machine does not allow network namespaces")
            stack.callback(shell, f"ip netns delete {name}")
        shell(f"ip link add radio netns {drone} type veth peer name radio netns {ground}")
        commands = []
        for number, name in enumerate(names, 1):
            steps = (f"addr add 10.77.0.{number}/24 dev radio", "link set lo up", "link set radio up")
            for step in (*steps, "route add 224.0.0.0/4 dev radio"):
                shell(f"ip -n {name} {step}")
            rule = f"iifname radio numgen random mod 100 < {LOSS_PERCENT} counter drop"
            chain = f"chain heard {{ type filter hook input priority 0; {rule}; }}"
            shell(f"ip netns exec {name} nft 'table inet radio {{ {chain}; }}'")
            # With one machine id and one /dev/shm, Fast DDS would go round the link through shared memory.
            own = tmp_path / name
            (own / "shm").mkdir(parents=True)
            (own / "id").write_text(uuid.uuid4().hex + "\n")
            mounts = f"mount --bind {own}/shm /dev/shm"
            if Path("/etc/machine-id").exists():
                mounts += f" && mount --bind {own}/id /etc/machine-id"
            environment = ["env", "-u", "ROS_LOCALHOST_ONLY", "ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET"]
            commands.append(["ip", "netns", "exec", name, "sh", "-c", f'{mounts} && exec "$@"', "-", *environment])
        yield commands


def test_depth_on_the_ground_through_packet_loss(hosts, graph, tmp_path):
    drone, ground = hosts
    wall = Wall(period=100_000_000)
    topics = {"image/compressed": lambda i: wall.compressed(i, ".jpg"), "camera_info": wall.info, "odom": wall.odometry}
    pursuit = [sys.executable, "-m", "pursuit_nodes"]
    target = ["--ros-args", "-p", f"target:={list(wall.box)}"]
    perception = psutil.Process(graph.run([*drone, *pursuit, "run", "--only", "pursuit", *target]).pid)
    graph.run([*ground, *pursuit, "run", "--only", "depth"])
    graph.run([*drone, *pursuit, "play", wall.write_bag(tmp_path / "bag", 200, **topics), "--loop"])
    listener = graph.run([*ground, sys.executable, "-W", "ignore", "-c", LISTENER])

    def heard(what):
        lines = (line.split() for line in graph.log(listener).rpartition("\n")[0].splitlines())
        return [float(words[1]) for words in lines if words[:1] == [what]]

    def enough():
        right = [depth for depth in heard("depth") if depth == pytest.approx(wall.distance, rel=0.1)]
        return len(right) >= 20 and len(heard("twist")) >= 20

    graph.until(enough, "depth and twists on the ground", seconds=240, period=0.2)
    assert any(heard("twist"))
    (commander,) = perception.children()
    assert uses_shared_memory(perception)
    assert not uses_shared_memory(commander)
    rules = json.loads(shell(f"ip netns exec {ground[3]} nft --json list ruleset"))["nftables"]
    assert rules[-1]["rule"]["expr"][-2]["counter"]["packets"] > 0


@pytest.mark.skipif(os.environ.get("ROS_DISTRO") == "humble", reason="Humble has no discovery range")
def test_a_commander_confined_to_its_machine_is_found_by_its_static_peers_alone(hosts, graph):
    drone, ground = hosts
    for name, peers in (("alone", ""), ("paired", "10.77.0.2")):
        confined = ["ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST", f"ROS_STATIC_PEERS={peers}"]
        graph.run([*drone, *confined, *command_for(COMMANDER), "--ros-args", "-r", f"__ns:=/{name}"])
    near = graph.run([*drone, "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST", sys.executable, "-c", REPORTERS])
    far = graph.run([*ground, sys.executable, "-c", REPORTERS])
    graph.until(lambda: min(graph.log(near).count("alone"), graph.log(far).count("paired")) > 2, "reports", seconds=90)
    assert "alone" not in graph.log(far)
