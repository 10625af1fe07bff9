"""The parts of `depth_paper.py`: its clips, and its network in torch."""
