"""The ROS message types that we use, by name, and a message's values without its class."""

from typing import Any

# A message from rosbags or from rclpy: their fields have the same names.
Message = Any
# A message's values by name. A nested message is another of these, or a Header; what is left out is zero.
# An Image is given as its `header` and its `pixels`.
Fields = dict[str, Any]

CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
DETECTIONS = "vision_msgs/msg/Detection2DArray"
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
FLOAT_ARRAY = "std_msgs/msg/Float64MultiArray"
IMAGE = "sensor_msgs/msg/Image"
JOINT_STATE = "sensor_msgs/msg/JointState"
ODOMETRY = "nav_msgs/msg/Odometry"
POINT = "geometry_msgs/msg/PointStamped"
REGION = "sensor_msgs/msg/RegionOfInterest"
STAMPED_TWIST = "geometry_msgs/msg/TwistStamped"
TF_MESSAGE = "tf2_msgs/msg/TFMessage"
TWIST = "geometry_msgs/msg/Twist"

DETECTION_TYPES = (DETECTIONS, "yolo_msgs/msg/DetectionArray")
# Each input that tells of the robot's motion, and its type.
MOTION_TOPICS = {
    "odom": ODOMETRY,
    "pose": "geometry_msgs/msg/PoseStamped",
    "vehicle_odometry": "px4_msgs/msg/VehicleOdometry",
    "velocity": STAMPED_TWIST,
    "flight_data": "tello_msgs/msg/FlightData",
    "imu": "sensor_msgs/msg/Imu",
    "joint_states": JOINT_STATE,
    "/tf": TF_MESSAGE,
    "/tf_static": TF_MESSAGE,
}
POSE_TOPICS = ("odom", "vehicle_odometry", "pose")  # the first that speaks is believed: their worlds may differ


def xyz(values: Any) -> Fields:
    """A vector, or with four values a quaternion."""
    return dict(zip("xyzw", map(float, values), strict=False))


def image_encoding(pixels: Any) -> str:
    """Of uint8 BGR or grey, or float32 (h, w)."""
    return "32FC1" if pixels.dtype == "float32" else "bgr8" if pixels.ndim == 3 else "mono8"
