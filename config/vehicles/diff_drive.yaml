# A wheeled robot under ros2_control's diff_drive_controller. State where the camera sits, by TF or mount_position, and
# let scan_heights reach from just above the floor to the robot's top: these suit a camera 0.3 m up.
/**:
  ros__parameters:
    vehicle_topic: diff_drive_controller/cmd_vel
    moves_sideways: false
    vehicle_radius: 0.25
    vehicle_deceleration: 1.0
    vehicle_delay: 0.3
    blind_speed: 0.2
    follow_speed: 1.0
    scan_heights: [-0.2, 0.2]
