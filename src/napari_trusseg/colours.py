"""One colour a thing, in layers, plots and overlays, from Okabe and Ito's colour-blind-safe set."""

CONTOUR = "#f0e442"
INITIAL = "#56b4e9"
TRUTH = "#009e73"
PROBE = "#d55e00"
GUIDES = "#cc79a7"
GLAND = "#e69f00"
OTHER = "#0072b2"
