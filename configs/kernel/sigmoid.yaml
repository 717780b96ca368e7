# K(x, z) = tanh(gamma x.z + coef0). It is seldom semidefinite, so a run ends `stationary` at best.
_target_: svmbench.kernels.functions.Sigmoid
gamma: null  # 1/(d var X) of the training rows
coef0: 0
