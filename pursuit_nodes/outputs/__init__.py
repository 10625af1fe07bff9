"""What we publish and record: results as ROS messages and as pictures. Needs no ROS."""
