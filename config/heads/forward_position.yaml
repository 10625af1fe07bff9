# ros2_control's forward_command_controller on the position interface, with `joints: [pan, tilt]` in that order.
/**:
  ros__parameters:
    driver: array
    command_topic: forward_position_controller/commands
    mode: position
    pan_joint: pan
    tilt_joint: tilt
    pan_limits: [-1.5, 1.5]
    tilt_limits: [-0.8, 0.8]
