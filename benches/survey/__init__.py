"""Real programs of every kind, each driven through the same six steps."""
