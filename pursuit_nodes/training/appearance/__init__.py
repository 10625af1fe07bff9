"""The appearance network of the `default` pursuit preset, and the synthetic scenes that it learns from."""
