"""What the benchmark and the endurance run share."""
