"""Training, in torch: one folder a model."""
