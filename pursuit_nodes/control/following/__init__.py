"""The follower: from a target's box to the rate at which the gaze should turn."""
