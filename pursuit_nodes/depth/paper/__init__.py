"""The `paper` preset: Feinman's "A Deep Belief Network Approach to Learning Depth from Optical Flow"."""
