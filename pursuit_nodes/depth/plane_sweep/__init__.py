"""The `default` preset: the same three stages, tuned to the camera's own motion and fused over time."""
