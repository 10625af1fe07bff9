"""The pursuit paper's two RBMs, which both presets use."""
