"""How our processes set Fast DDS up, through the environment and before ROS starts."""

import os
import socket
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

DDS_PROFILE = Path(__file__).resolve().with_name("fastdds.xml")
COMMANDER_TEMPLATE = DDS_PROFILE.with_name("fastdds_commander.xml")
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
RANGE_VARIABLE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
# A unicast locator of our own keeps Fast DDS from listening to multicast.
UNICAST_DISCOVERY = """
<metatrafficUnicastLocatorList><locator/></metatrafficUnicastLocatorList>
<initialPeersList>{}</initialPeersList>"""
PEER = "<locator><udpv4><address>{}</address></udpv4></locator>"


def confine_to_this_machine() -> None:
    """For this process and its children."""
    os.environ[RANGE_VARIABLE] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":  # which has only the older variable
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)


def offer_dds_profile() -> None:
    if _is_ours_to_set_up():
        _use(DDS_PROFILE)


def avoid_shared_memory(folder: Path) -> None:
    """A reader that hangs or dies with its lock holds its writers up for 2 s. The profile is written to `folder`."""
    if not _is_ours_to_set_up():
        return
    discovery = ""
    if os.environ.get(RANGE_VARIABLE) == "LOCALHOST" and os.environ.get("ROS_DISTRO") != "humble":
        # ROS would add shared memory to any profile, so the profile states the same discovery by itself.
        peers = ["127.0.0.1", *filter(None, os.environ.get("ROS_STATIC_PEERS", "").split(";"))]
        discovery = UNICAST_DISCOVERY.format("".join(PEER.format(socket.gethostbyname(peer)) for peer in peers))
        os.environ[RANGE_VARIABLE] = "SYSTEM_DEFAULT"
    profile = folder / COMMANDER_TEMPLATE.name
    profile.write_text(COMMANDER_TEMPLATE.read_text(encoding="utf-8").format(discovery=discovery), encoding="utf-8")
    _use(profile)


def _is_ours_to_set_up() -> bool:
    profiles = {Path(name).resolve() for name in map(os.environ.get, PROFILE_VARIABLES) if name}
    return not (
        "fastrtps" not in get_rmw_implementation_identifier()
        or profiles - {DDS_PROFILE}
        or any(Path().glob("DEFAULT_FAST*_PROFILES.xml"))
        or os.environ.get("FASTDDS_BUILTIN_TRANSPORTS")
        # Humble adds a loopback transport beside a profile's, which would stay open.
        or os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    )


def _use(profile: Path) -> None:
    for name in PROFILE_VARIABLES:
        os.environ.pop(name, None)
    os.environ[PROFILE_VARIABLES[os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy")]] = str(profile)
