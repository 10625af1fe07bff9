# Every parameter but the head's and the guard's. Copy it, and launch with params_file:=FILE.
/**:
  ros__parameters:
    # `paper` runs each paper as written (default, paper)
    preset: "default"
    # Folder of weights from `pursuit train`; empty for the shipped ones
    weights: ""
    # A calibration file to use in place of camera_info
    calibration: ""
    # Horizontal field of view in degrees, used without a calibration (1 to 170)
    field_of_view: 70.0
    # The images are already undistorted; implied by `_rect` in the topic's name
    rectified: false
    # Where the `default` preset's network runs; cuda needs onnxruntime-gpu (cpu, cuda)
    device: "cpu"
    # With no target, follow the most salient thing that moves by itself
    auto_select: false
    # The box to follow, x, y, w, h in pixels; zeros for none
    target: [0.0, 0.0, 0.0, 0.0]
    # Follow one of the `detections` of this class, such as person or 0; any for every class
    target_class: ""
    # Follow the detection with this id
    target_id: ""
    # A detection that scores less may keep a target, but not be one (0 to 1)
    min_detection_score: 0.4
    # The twist goes to zero this many seconds after the last image (0.02 to 5)
    image_timeout: 0.18
    # Predict the target across the delay; if false, only slip and offset steer
    predict: true
    # First guess of the delay from a command to its effect on images, s (0 to 0.5)
    delay: 0.1
    # The twist's frame id: one with x ahead, y left and z up
    twist_frame: "base_link"
    # gaze/image is shrunk to at most this many pixels across (64 to 8192)
    overlay_width: 640
    # Width of the depth map of a 4:3 camera, in pixels; a wider camera gets as many pixels. Time grows with them (80 to
    # 640)
    width: 160
    # The frame whose pose a PoseStamped gives; the image's own for a camera pose
    body_frame: "base_link"
    # Camera (or head) in the body frame when TF does not say: ahead, left, up in metres (-100 to 100)
    mount_position: [0.0, 0.0, 0.0]
    # Its roll, pitch (down) and yaw (left) in radians; zero looks ahead (-6.28319 to 6.28319)
    mount_angles: [0.0, 0.0, 0.0]
    # A steady speed in m/s that gives the scale when nothing else does; 0 for none (0 to 400)
    speed: 0.0
    # Seconds that a frame waits for the pose after it (0.01 to 2)
    pose_timeout: 0.25
    # Run the MRF; without it the map is the DBN's own
    smooth: true
    # Fuse depth over time; without it each map stands alone
    fuse: true
    # Depths shown red and blue in depth/color (0.01 to 1000)
    colour_range: [0.5, 40.0]
    # depth/scan holds what lies between these heights above the camera, in metres (-100 to 100)
    scan_heights: [-0.1, 0.5]
    # The height of what the target's box holds, in metres; 0 to measure it (0 to 1000)
    target_height: 0.0
    # Obstacles are remembered within this many metres, one point for each 64th of it (1 to 80)
    obstacle_range: 8.0
    # The simulated camera's width in pixels; it is 4:3 (64 to 1920)
    sim_width: 320
    # Its frame rate, if the machine renders that fast (1 to 60)
    sim_fps: 15.0
    # Seconds before the simulated head obeys a command (0 to 1)
    sim_delay: 0.04
    # The drone obeys flight/cmd_vel, and the target is a walker
    sim_piloted: false
    # Publish the true box on `target`, and take off once it is pursued
    sim_selects: true
