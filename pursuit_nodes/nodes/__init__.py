"""The ROS 2 nodes: convert, call a stage, publish. Only this package imports ROS."""
