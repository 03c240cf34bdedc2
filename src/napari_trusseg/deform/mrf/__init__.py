"""The `mrf` method's external force (Vafaie, 3.2): EM, MRF labels and the window search."""
