"""What napari calls besides the docks: the reader, the samples and the writers."""
