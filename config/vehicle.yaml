# Every parameter of the guard. Copy it or one of vehicles/, and launch with vehicle:=FILE.
/**:
  ros__parameters:
    # Of the circle around the body's origin that holds the vehicle, m (0.01 to 5)
    vehicle_radius: 0.3
    # How hard the vehicle can surely brake, m/s^2 (0.05 to 20)
    vehicle_deceleration: 2.0
    # Seconds from a command until the vehicle has mostly taken it up (0.05 to 3)
    vehicle_delay: 0.4
    # False for a wheeled robot, which steers by turning
    moves_sideways: true
    # Top speed into space that the camera does not range, m/s (0 to 2)
    blind_speed: 0.5
    # The vehicle is stopped this many seconds after the last good frame or wanted velocity (0.05 to 2)
    input_timeout: 0.15
    # Level distance to keep from the target, m; 0 follows nothing (0 to 100)
    follow_distance: 0.0
    # Following never takes the vehicle nearer to the target, m (1.5 to 100)
    min_distance: 1.5
    # Top speed while following, m/s (0.05 to 20)
    follow_speed: 2.0
    # Top rate of the turns that the guard itself asks for, rad/s (0.05 to 5)
    turn_rate: 1.0
    # The driver's velocity topic; empty for flight/cmd_vel alone
    vehicle_topic: ""
    # The driver takes a TwistStamped; false for a Twist
    vehicle_stamped: true
    # The odometry's frame, if the driver takes velocities in that and not in the body's
    vehicle_frame: ""
    # For a driver that takes sticks of -1 to 1: the level and vertical m/s and the rad/s of a full one (0 to 50)
    full_stick: [0.0, 0.0, 0.0]
