"""Writing RTSTRUCT and SEG, and the images that they refer to."""
