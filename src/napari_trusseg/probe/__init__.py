"""Finding the probe and the field of view, and resampling a frame into the probe's own grid."""
