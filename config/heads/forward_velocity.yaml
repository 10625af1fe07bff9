# ros2_control's forward_command_controller on the velocity interface, with `joints: [pan, tilt]` in that order.
# It has no timeout: if the commander is killed outright, the head turns on. Prefer forward_position.
/**:
  ros__parameters:
    driver: array
    command_topic: forward_velocity_controller/commands
    mode: velocity
    pan_joint: pan
    tilt_joint: tilt
    pan_limits: [-1.5, 1.5]
    tilt_limits: [-0.8, 0.8]
