# K(x, z) = exp(-gamma |x - z|^2). Give gamma or sigma: gamma = 1/(2 sigma^2).
_target_: svmbench.kernels.functions.Gaussian
gamma: null  # 1/(d var X) of the training rows
sigma: null
