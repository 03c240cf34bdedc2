"""`learned`, the default method: a small U-Net says where the gland is."""
