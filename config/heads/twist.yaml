# A head that takes rates as a Twist: angular.z pans left and angular.y tilts down. For a TwistStamped, use
# `driver: twist_stamped`. The topic is not cmd_vel, which would turn the robot's base.
/**:
  ros__parameters:
    driver: twist
    command_topic: pan_tilt/cmd_vel
    mode: velocity
    pan_joint: pan
    tilt_joint: tilt
    pan_limits: [-1.5, 1.5]
    tilt_limits: [-0.8, 0.8]
