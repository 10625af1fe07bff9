"""From a target's box to commands that a head can safely obey."""
