"""Each paper from top to bottom: what it learns, and the steps by which it segments."""
