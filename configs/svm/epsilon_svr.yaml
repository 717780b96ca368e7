# Regression in which an error of up to epsilon costs nothing.
_target_: svmbench.learning.formulations.EpsilonSVR
epsilon: 0.1
loss: hinge  # or squared_hinge
bias: free  # or none, penalised
