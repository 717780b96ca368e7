# The data holds the Gram matrix.
_target_: svmbench.kernels.functions.Precomputed
