"""What every mixture model shares, above the engine."""
