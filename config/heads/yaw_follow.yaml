# A drone with a fixed camera, through MAVROS: it hovers and turns after the target. Without a target nothing is sent.
/**:
  ros__parameters:
    driver: yaw_stamped
    command_topic: mavros/setpoint_velocity/cmd_vel
    mode: velocity
    pan_travel: continuous
    tilt_limits: [0.0, 0.0]
    starts_at_home: true
    max_speed: 0.8
    max_acceleration: 4.0
    max_command_rate: 30.0
