# Regression that finds the tube's width, leaving a share of at most nu outside.
_target_: svmbench.learning.formulations.NuSVR
nu: 0.5
