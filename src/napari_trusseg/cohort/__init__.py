"""Many scans in one output folder, which can be resumed and reviewed."""
