"""One colour a thing, in layers, plots and overlays, from Okabe and Ito's colour-blind-safe set."""

CONTOUR = "#f0e442"
INITIAL = "#56b4e9"
TRUTH = "#009e73"
PROBE = "#d55e00"
GUIDES = "#cc79a7"
GLAND = "#e69f00"
DOUBT = "#d55e00"
PINS = "#ffffff"
OTHER = "#0072b2"
MARGIN = "#e69f00"
CALIPERS = "#56b4e9"
STRUCTURES = ("#009e73", "#cc79a7", "#0072b2", "#d55e00")
