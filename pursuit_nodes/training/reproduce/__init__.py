"""The experiments of both papers, redone."""
