# A Tello through tello_ros: it hovers and turns after the target. Without a target nothing is sent.
/**:
  ros__parameters:
    driver: yaw
    command_topic: cmd_vel
    full_speed: 3.14  # at full stick, as tello_ros's simulator has it; a real one was not measured
    mode: velocity
    pan_travel: continuous
    tilt_limits: [0.0, 0.0]
    starts_at_home: true
    max_speed: 0.8
    max_acceleration: 4.0
    max_command_rate: 30.0
