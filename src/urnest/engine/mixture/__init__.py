"""Sampling the posterior of a semiparametric mixture.

Notation. ``theta`` holds the parameters of interest, in unconstrained coordinates. The mixing
distribution is a list of atoms with weights w_k and locations z_k. The data are rows r with counts c_r,
and with the allocation of rows to atoms summed out, the log posterior is

    common(theta) + sum_r c_r log sum_k w_k kernel_r(theta, z_k) + the log prior of the atoms.

A count may be negative, for a probability that the data are conditioned on. The base measure describes
y = offset(theta) + stretch(theta) z (in the first dimension; y = z in the others), which lets a model
choose a z that is as independent of theta as it can be.
"""
