"""From the frames of a rotational or a tracked sweep to a volume."""
