"""The nodes and the flight guard, which moves the vehicle. The other arguments are those of bringup.launch.py."""

from pathlib import Path

from ament_index_python.packages import get_package_share_path
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription

PRESETS = {path.stem: path for path in (get_package_share_path("pursuit_nodes") / "config/vehicles").glob("*.yaml")}
# Where each preset's driver publishes, and its world, unless an argument says otherwise.
DRIVER_NAMES = {
    "mavros": {"odom": "mavros/local_position/odom", "fixed_frame": "map"},
    "tello": {"image": "image_raw", "fixed_frame": "camera_frame_world"},
    "diff_drive": {"odom": "diff_drive_controller/odom", "fixed_frame": "odom"},
}
VEHICLE_HEADS = ("yaw_follow", "tello")


def generate_launch_description() -> LaunchDescription:
    def argument(name: str, default: str, description: str) -> DeclareLaunchArgument:
        return DeclareLaunchArgument(name, default_value=default, description=description)

    bringup = PythonLaunchDescriptionSource(str(Path(__file__).with_name("bringup.launch.py")))
    steps = [OpaqueFunction(function=choose_vehicle), IncludeLaunchDescription(bringup), OpaqueFunction(function=guard)]
    return LaunchDescription(
        [
            argument("vehicle", "", f"One of {', '.join(sorted(PRESETS))}, or a file like them"),
            argument("follow_distance", "", "Metres to keep from the target; without it the guard follows nothing"),
            argument("wanted", "flight/wanted", "The topic of the pilot's or the planner's velocity"),
            GroupAction(steps),  # or the choices would also hold for a parent's later includes
        ]
    )


def choose_vehicle(context: LaunchContext) -> None:
    given = context.launch_configurations
    if given.get("head") in VEHICLE_HEADS:
        raise ValueError(f"head:={given['head']} would fight the guard, which turns the vehicle itself; leave it out")
    given["vehicle_file"] = str(PRESETS.get(given["vehicle"], given["vehicle"]))
    if given["vehicle"] and not Path(given["vehicle_file"]).expanduser().is_file():
        raise ValueError(f"{given['vehicle']} does not exist (the vehicle presets are {', '.join(sorted(PRESETS))})")
    given.setdefault("commander", "true" if given.get("head") else "false")
    for name, topic in DRIVER_NAMES.get(given["vehicle"], {}).items():
        given.setdefault(name, topic)
    if given["follow_distance"] and not given["follow_distance"].replace(".", "", 1).isdigit():
        raise ValueError(f"follow_distance must be a number of metres, not {given['follow_distance']!r}")


def guard(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    values = {"follow_distance": float(given["follow_distance"])} if given["follow_distance"] else {}
    if given["use_sim_time"]:
        values["use_sim_time"] = given["use_sim_time"].lower() == "true"
    # In a process of its own, so that it stops the vehicle when perception dies or hangs.
    node = Node(
        package="pursuit_nodes",
        executable="flight_guard",
        namespace=given["namespace"],
        parameters=[*given["parameter_files"].splitlines(), *([values] if values else [])],
        remappings=[("flight/wanted", given["wanted"])],
        ros_arguments=["--log-level", given["log_level"]],
        output="screen",
    )
    return [node]
