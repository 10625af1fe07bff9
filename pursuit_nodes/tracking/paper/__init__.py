"""The `paper` preset: Yogeswaran and Payeur's model as written."""
