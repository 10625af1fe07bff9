# A Tello through tello_ros, which takes sticks. It gives no poses, so the metres come from flight_data's speed.
/**:
  ros__parameters:
    vehicle_topic: cmd_vel
    vehicle_stamped: false
    full_stick: [8.0, 4.0, 3.14]  # as tello_ros's simulator has it; a slower real one only errs on the safe side
    vehicle_radius: 0.15
    vehicle_deceleration: 1.5
    vehicle_delay: 0.7  # the driver stamps a frame when it has crossed the Wi-Fi, so that time belongs here
    follow_speed: 1.5
    scan_heights: [-0.15, 0.2]
