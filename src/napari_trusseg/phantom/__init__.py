"""A simulator of transverse TRUS frames whose true outline is known."""
