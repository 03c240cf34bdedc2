"""Moving an outline to the boundary: the loop, the shape priors, and one package a method."""
