"""ROS messages to frames, cameras and poses, and results to messages. Needs no ROS."""
