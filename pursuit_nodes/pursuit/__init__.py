"""Smooth pursuit: motion encoder, gaze generator and pan-tilt commander."""
