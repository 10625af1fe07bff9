"""Training and scoring of the models."""
