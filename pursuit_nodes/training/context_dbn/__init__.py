"""Training of the `default` depth preset's DBN."""
