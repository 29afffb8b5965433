"""The families f(x | theta): in each file, the kernels of one family and its model."""
