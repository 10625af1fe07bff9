# A driver or simulator that takes its goals as a JointState.
/**:
  ros__parameters:
    driver: joint_state
    command_topic: pan_tilt/joint_commands
    mode: position
    pan_joint: pan
    tilt_joint: tilt
    pan_limits: [-1.5, 1.5]
    tilt_limits: [-0.8, 0.8]
