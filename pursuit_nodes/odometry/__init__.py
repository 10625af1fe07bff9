"""The parts of `EgoMotion`: features, readings, a bundle adjustment over a window, and self-calibration."""
