"""`mrf`, for frames: the method of Vafaie (2012). Start at `method`."""
