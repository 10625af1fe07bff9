"""The `default` preset: smooth pursuit with catch-up saccades."""
