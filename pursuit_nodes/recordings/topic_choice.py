"""Which of a bag's topics are the camera, its calibration, its detector and the robot's motion."""

import re
from collections.abc import Mapping
from itertools import takewhile

from pursuit_nodes.errors import InputError
from pursuit_nodes.interfaces import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    DETECTION_TYPES,
    DETECTIONS,
    IMAGE,
    MOTION_TOPICS,
    POSE_TOPICS,
)
from pursuit_nodes.recordings.bag_files import Topic
from pursuit_nodes.settings import check_names

VIDEO_PACKETS = ("ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "foxglove_msgs/msg/CompressedVideo")
INPUT_TYPES = {
    "image": (IMAGE, COMPRESSED_IMAGE, *VIDEO_PACKETS),
    "camera_info": (CAMERA_INFO,),
    "detections": DETECTION_TYPES,
    **{role: (kind,) for role, kind in MOTION_TOPICS.items()},
}
TRANSPORT = re.compile(r"/(compressed|ffmpeg|foxglove|h264)$")
NO_CAMERA = re.compile(
    r"(^|/)(depth|depth_relative|depth_stages|gaze|motion|pursuit|aligned_depth\w*|\w*disparity|compressedDepth)(/|$)|depth$"
)
# Topics of the right type that hold wishes, or tell of something else than the robot.
NO_MEASUREMENT = re.compile(
    r"cmd|command|setpoint|goal|target|desired|initial|gaze|pan_tilt/|(^|/)in/"
    r"|aruco|april|marker|fiducial|(^|[/_])(tag|object|detect|person|dock|landing|ball|home|waypoint)"
)
EXCLUDED = {"image": NO_CAMERA, "detections": NO_CAMERA}


def choose_topics(topics: Mapping[str, Topic], chosen: Mapping[str, str], bag: str) -> dict[str, str]:
    """The bag's topic for each of our input topics. `chosen` holds the user's choices; an empty one means none."""
    listing = ", ".join(f"{name} ({topic.kind.split('/')[-1]})" for name, topic in sorted(topics.items())) or "none"
    check_names(chosen, INPUT_TYPES, "input")
    found: dict[str, str] = {}
    for role, name in chosen.items():
        name = next((each for each in topics if each.lstrip("/") == name.lstrip("/")), name)
        if name and (name not in topics or topics[name].kind not in INPUT_TYPES[role] or not topics[name].count):
            raise InputError(f"{bag} has no messages on {name} that can serve as {role}; its topics: {listing}")
        found[role] = name

    def candidates(role: str) -> list[str]:
        fitting = (name for name, topic in sorted(topics.items()) if topic.kind in INPUT_TYPES[role] and topic.count)
        return [name for name in fitting if not EXCLUDED.get(role, NO_MEASUREMENT).search(name)]

    if not found.get("image"):
        # One camera may be there in several transports; the raw one sorts first.
        cameras = {TRANSPORT.sub("", name): name for name in reversed(candidates("image"))}
        if not cameras:
            raise InputError(f"{bag} has no camera topic; its topics: {listing}")
        if len(cameras) > 1:
            several = ", ".join(sorted(cameras.values()))
            raise InputError(f"{bag} has several cameras; choose one with --topic image=NAME: {several}")
        (found["image"],) = cameras.values()

    # A calibration belongs to the images beside it; another camera's would give wrong depth.
    sibling = TRANSPORT.sub("", found["image"]).rpartition("/")[0] + "/camera_info"
    infos = [name for name in candidates("camera_info") if not NO_CAMERA.search(name)]
    alone = len(infos) == 1 and len({TRANSPORT.sub("", name) for name in candidates("image")}) == 1
    found.setdefault(
        "camera_info", infos[0] if alone else next((n for n in infos if n.lstrip("/") == sibling.lstrip("/")), "")
    )

    def readable(name: str) -> bool:  # yolo_msgs' fields change from release to release
        return topics[name].kind == DETECTIONS or bool(topics[name].definition)

    if found.get("detections") and not readable(found["detections"]):
        raise InputError(f"{bag} does not hold the definition of {found['detections']}'s type; record it as MCAP")
    detectors = [name for name in candidates("detections") if readable(name)]
    nearest = max(detectors, key=lambda name: _closeness(name, "tracking", found["image"]), default="")
    found.setdefault("detections", nearest)

    for role in MOTION_TOPICS:
        if role in POSE_TOPICS and any(found.get(other) for other in POSE_TOPICS):
            continue
        names = [name for name in candidates(role) if not role.startswith("/") or name.split("/")[-1] == role[1:]]
        found.setdefault(role, max(names, key=lambda name: _closeness(name, role, found["image"]), default=""))
    return {role: name for role, name in found.items() if name}


def _closeness(name: str, role: str, image: str) -> tuple[int, bool, int]:
    """Of several, prefer the camera's own robot, then the plain name."""
    parts = zip(name.strip("/").split("/"), image.strip("/").split("/"), strict=False)
    shared = list(takewhile(lambda pair: pair[0] == pair[1], parts))
    return len(shared), name.split("/")[-1] == role.strip("/"), -len(name)
