"""A simulator of TRUS frames and volumes whose true outline is known."""
