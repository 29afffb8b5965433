"""Selection models: a value from f(x | theta) is observed with an unknown, non-decreasing chance w(x)."""
