"""What training learns, and the file that holds it."""
