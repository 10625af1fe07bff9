"""The parts of `depth_default.py`: its samples, and its network in torch."""
