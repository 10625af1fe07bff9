"""Restricted Boltzmann machines, their training by contrastive divergence, and their stacking."""
