"""Pairs of exponential durations whose common rate has an unknown distribution."""
