"""Rendered flights with true depth, and a pan-tilt head with lag."""
