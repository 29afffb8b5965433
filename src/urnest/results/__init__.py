"""What a fit is, and what it needs from a model."""
