# An Interbotix X-series turret. Launch with the turret's namespace, such as `namespace:=wxxms`.
# Its driver starts with a profile that takes a second over every move: switch that off, as docs/heads.md shows.
/**:
  ros__parameters:
    driver: interbotix
    command_topic: commands/joint_group
    mode: position
    pan_joint: pan
    tilt_joint: tilt
    pan_limits: [-3.1, 3.1]
    tilt_limits: [-1.15, 1.15]  # within those of the wxxmd, which tilts the least
    max_command_rate: 50.0
