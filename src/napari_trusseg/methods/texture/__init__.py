"""`texture`, for volumes: the method of Zhan and Shen (2003). Start at `method`."""
