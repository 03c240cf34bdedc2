"""What a user is working on, with no window: the docks only show it and command it."""
