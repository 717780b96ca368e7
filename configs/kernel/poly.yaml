# K(x, z) = (gamma x.z + coef0)^degree
_target_: svmbench.kernels.functions.Polynomial
degree: 2
gamma: 1
coef0: 1
