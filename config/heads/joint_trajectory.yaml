# ros2_control's joint_trajectory_controller. Give it `interpolate_from_desired_state: true`
# (on Humble, `open_loop_control: true`), and `allow_partial_joints_goal: true` if it has further joints.
/**:
  ros__parameters:
    driver: trajectory
    command_topic: joint_trajectory_controller/joint_trajectory
    mode: position
    pan_joint: pan
    tilt_joint: tilt
    pan_limits: [-1.5, 1.5]
    tilt_limits: [-0.8, 0.8]
