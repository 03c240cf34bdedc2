"""What goes in: scans with their geometry, training cases, and the user's edits."""
