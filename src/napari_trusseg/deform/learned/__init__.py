"""The `learned` method's evidence: a network regresses each place's distance to the boundary."""
