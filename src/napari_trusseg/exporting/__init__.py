"""Writing findings as files. `formats` has the one table of them."""
