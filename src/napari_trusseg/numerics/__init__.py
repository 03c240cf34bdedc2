"""Arrays, kernels, threads and interpolation. Nothing here knows of ultrasound."""
