"""The flight guard: from a wanted velocity, or a target to follow, to a velocity that hits nothing."""
