"""A small convolutional network, and its training, on numpy and numba alone."""
