"""The napari plugin: docks, layers, reader, writer and sample."""
