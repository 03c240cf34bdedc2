"""The views in the middle of the window, and the tools that work in them."""
