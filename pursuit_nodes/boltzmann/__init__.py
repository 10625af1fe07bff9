"""Restricted Boltzmann machines and their learning rule, contrastive divergence."""
