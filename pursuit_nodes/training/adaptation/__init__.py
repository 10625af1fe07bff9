"""Adapting the `default` depth preset's DBN to the user's own recording."""
