"""Training of the `paper` depth preset's DBN and MRF."""
