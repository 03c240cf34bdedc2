"""What comes out: an outline with its verdict, and what the user adds to it."""
