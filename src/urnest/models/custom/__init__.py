"""Mixtures and selection families whose density is a function that the user writes."""
