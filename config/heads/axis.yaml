# An Axis PTZ camera through axis_camera's Jazzy driver, started with `enable_ptz:=true`.
/**:
  ros__parameters:
    driver: axis
    command_topic: cmd/velocity
    mode: velocity
    pan_joint: axis_pan_joint  # the driver's camera_name comes first
    tilt_joint: axis_tilt_joint
    invert_pan: true
    invert_tilt: true
    pan_travel: continuous
    tilt_limits: [0.0, 1.57]  # an upright dome; [-1.57, 0.0] for a hanging one, [-1.57, 1.57] for a Q62
    full_speed: 2.61  # the driver's max_pan_speed and max_tilt_speed
    max_speed: 1.0  # the position is reported only once a second
    max_command_rate: 10.0  # each change is an HTTP request
