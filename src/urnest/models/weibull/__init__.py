"""Weibull durations with an unknown distribution of frailty."""
