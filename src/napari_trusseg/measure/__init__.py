"""The gland's size, and the agreement between two masks."""
