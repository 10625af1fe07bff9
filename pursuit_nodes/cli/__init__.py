"""The `pursuit` command."""
