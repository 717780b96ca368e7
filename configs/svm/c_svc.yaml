# Classification with a cost C for each unit of slack.
_target_: svmbench.learning.formulations.CSVC
loss: hinge  # or squared_hinge
bias: free  # or none, penalised
