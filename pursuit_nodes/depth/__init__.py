"""Depth from motion: motion energy, deep belief network and MRF smoother."""
