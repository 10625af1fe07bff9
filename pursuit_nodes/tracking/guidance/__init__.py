"""A detector's late boxes choose the target, confirm the track and repair it."""
