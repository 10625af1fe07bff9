"""The camera model, poses in time, the transform tree and ego-motion."""
