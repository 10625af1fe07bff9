# PX4 in offboard mode or ArduPilot in guided mode, through MAVROS. With its default mav_frame, LOCAL_NED, the velocity
# topic takes east, north and up whatever the header says, so the guard turns its command by the odometry's heading.
/**:
  ros__parameters:
    vehicle_topic: mavros/setpoint_velocity/cmd_vel
    vehicle_frame: map
    vehicle_radius: 0.45
    vehicle_deceleration: 2.0
    vehicle_delay: 0.5
    scan_heights: [-0.3, 0.5]
