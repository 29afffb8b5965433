"""Priors: plain, immutable values."""
