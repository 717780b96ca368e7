# K(x, z) = x.z
_target_: svmbench.kernels.functions.Linear
