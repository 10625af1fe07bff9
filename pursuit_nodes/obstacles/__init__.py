"""What a depth map means for the robot: the scan, and the target's place."""
