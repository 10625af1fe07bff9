# Every parameter of the head, at its default. Copy it or one of heads/, and launch with head:=FILE.
/**:
  ros__parameters:
    # The form of the commands (array, trajectory, joint_state, twist, twist_stamped, yaw, yaw_stamped, interbotix,
    # axis, mavros_gimbal)
    driver: "array"
    # Where the commands go
    command_topic: "pan_tilt/commands"
    # The rad/s of a twist of 1, or of an Axis camera's top speed; 0 if twists are in rad/s (0 to 50)
    full_speed: 0.0
    # The MAVLink system id of the vehicle that carries the gimbal (1 to 255)
    mavlink_system: 1
    # MAVROS's own MAVLink component id, which claims the gimbal (1 to 255)
    mavros_component: 191
    # The gimbal reports its yaw from the vehicle's nose whatever its flags say, as PX4's servos do
    gimbal_yaw_from_nose: false
    # The rad that the view turns for one of the driver's, in pan and tilt; see `pursuit babble` (0.1 to 10)
    head_gain: [1.0, 1.0]
    # The pan joint's name in joint_states
    pan_joint: "pan"
    # The tilt joint's name in joint_states
    tilt_joint: "tilt"
    # The driver's positive pan turns the view right
    invert_pan: false
    # The driver's positive tilt turns the view up
    invert_tilt: false
    # What the head is sent (position, velocity)
    mode: "position"
    # Speed limit of each joint, rad/s (0.01 to 50)
    max_speed: 2.0
    # Acceleration limit of each joint, rad/s^2 (0.01 to 1000)
    max_acceleration: 20.0
    # Lowest and highest pan, rad (-100 to 100)
    pan_limits: [-1.5, 1.5]
    # Lowest and highest tilt, rad (-3.14159 to 3.14159)
    tilt_limits: [-0.8, 0.8]
    # An endless pan joint is `continuous`, or `wrapped` if its driver wants angles within half a turn (limited,
    # continuous, wrapped)
    pan_travel: "limited"
    # Slower rates than this count as zero, rad/s (0 to 1)
    deadband: 0.0
    # Most commands a second, 0 for no cap. A stop is never held back (0 to 1000)
    max_command_rate: 0.0
    # What the head does when the target is lost (hold, search, home)
    on_loss: "hold"
    # Pan and tilt to go home to, rad (-100 to 100)
    home: [0.0, 0.0]
    # For a head without joint states: it is known to stand at `home` at first
    starts_at_home: false
    # Motion has stopped this long after the last image or the target's loss, s (0.2 to 2)
    stop_time: 0.2
    # gaze/twist is a TwistStamped; false makes it a Twist
    stamped_twist: true
