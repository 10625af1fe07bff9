"""The two pipelines' stages, in the order that a frame passes them. Each is a node and an executable."""

PIPELINES = {
    "pursuit": ("motion_encoder", "gaze_generator", "pan_tilt_commander"),
    "depth": ("motion_energy", "depth_dbn", "mrf_smoother"),
}
COMMANDER = PIPELINES["pursuit"][-1]
GUARD = "flight_guard"  # no pipeline starts it: nothing translates unless the user does
STAGES = (*PIPELINES["pursuit"], *PIPELINES["depth"])
