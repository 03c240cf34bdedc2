"""The colour of each thing that is drawn, which is the same in layers, plots and overlays.

Apart from white, all are from Okabe and Ito's palette, which colour-blind readers can tell apart.
"""

_ORANGE = "#e69f00"
_SKY_BLUE = "#56b4e9"
_BLUISH_GREEN = "#009e73"
_YELLOW = "#f0e442"
_BLUE = "#0072b2"
_VERMILION = "#d55e00"
_REDDISH_PURPLE = "#cc79a7"
_WHITE = "#ffffff"

CONTOUR = _YELLOW  # the result's outline and mask
INITIAL = _SKY_BLUE  # the outline before deformation
TRUTH = _BLUISH_GREEN  # a reference outline, or one that the user draws
DOUBT = _VERMILION  # the most uncertain parts of an outline
PINS = _WHITE
REFERENCE = _WHITE  # another's outline, which the views dash
ACCEPTED = _BLUISH_GREEN

PROBE = _VERMILION
GUIDES = _REDDISH_PURPLE  # the field of view, strips and search windows
GLAND = _ORANGE  # tissue that is labelled as prostate, and intermediate outlines
OTHER = _BLUE  # tissue that is labelled as anything else

MARGIN = _ORANGE
CALIPERS = _SKY_BLUE
STRUCTURES = (_BLUISH_GREEN, _REDDISH_PURPLE, _BLUE, _VERMILION)  # other organs use these in turn
