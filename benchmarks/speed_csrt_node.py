"""The live peer: a bare rclpy node that runs OpenCV's CSRT. Its arguments are the box."""

import sys

import cv2
import numpy as np
import rclpy
from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import Image

from pursuit_nodes.nodes.process import offer_dds_profile


def main() -> None:
    offer_dds_profile()
    rclpy.init()
    node = rclpy.create_node("csrt")
    publisher = node.create_publisher(TwistStamped, "gaze/twist", 1)
    tracker = None

    def on_image(image: Image) -> None:
        nonlocal tracker
        frame = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3)
        if tracker is None:
            tracker = cv2.TrackerCSRT_create()
            tracker.init(frame, [round(float(value)) for value in sys.argv[1:5]])
            return
        x, _, width, _ = tracker.update(frame)[1]
        twist = TwistStamped(header=image.header)
        twist.twist.angular.z = 0.5 - (x + width / 2) / image.width
        publisher.publish(twist)

    node.create_subscription(Image, "image", on_image, 1)
    rclpy.spin(node)


if __name__ == "__main__":
    main()
