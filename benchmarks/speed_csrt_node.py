"""The live peer: a bare rclpy node that runs OpenCV's CSRT. Its arguments are the box."""

import sys

import cv2
import numpy as np
import rclpy
from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import CompressedImage, Image


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("csrt")
    publisher = node.create_publisher(TwistStamped, "gaze/twist", 1)
    tracker = None

    def on_image(image: Image | CompressedImage) -> None:
        nonlocal tracker
        data = np.frombuffer(image.data, np.uint8)
        frame = data.reshape(image.height, -1, 3) if isinstance(image, Image) else cv2.imdecode(data, cv2.IMREAD_COLOR)
        if tracker is None:
            tracker = cv2.TrackerCSRT_create()
            tracker.init(frame, [round(float(value)) for value in sys.argv[1:5]])
            return
        x, _, width, _ = tracker.update(frame)[1]
        twist = TwistStamped(header=image.header)
        twist.twist.angular.z = 0.5 - (x + width / 2) / frame.shape[1]
        publisher.publish(twist)

    node.create_subscription(Image, "image", on_image, 1)
    node.create_subscription(CompressedImage, "image/compressed", on_image, 1)
    rclpy.spin(node)


if __name__ == "__main__":
    main()
