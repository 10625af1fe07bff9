"""Where the target is in each picture: the motion encoder and the gaze generator."""
