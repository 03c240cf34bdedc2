"""The segmentation methods, one to a folder, and what they share. `protocol` says what one is."""
