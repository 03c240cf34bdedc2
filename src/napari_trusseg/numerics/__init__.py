"""Arrays, kernels, threads and interpolation. Nothing here is specific to ultrasound."""
