"""The parts of `EgoMotion`: features, readings, and a bundle adjustment over a window of keyframes."""
