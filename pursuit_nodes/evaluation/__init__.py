"""Scoring the tracker and the depth estimator on recordings with ground truth. Needs no torch."""
