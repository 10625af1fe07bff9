# A MAVLink gimbal through MAVROS. With PX4, claim it first, as docs/heads.md shows.
# Pan is the yaw from the vehicle's nose, tilt the pitch from the horizon.
/**:
  ros__parameters:
    driver: mavros_gimbal
    command_topic: mavros/gimbal_control/manager/set_attitude
    mavlink_system: 1
    mode: velocity  # `position` sends attitudes, at each of which some gimbals pause
    invert_pan: true
    invert_tilt: true
    pan_limits: [-1.5, 1.5]
    tilt_limits: [-1.5, 0.4]
    max_speed: 1.0
    max_command_rate: 20.0
