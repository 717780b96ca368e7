# Classification in which nu bounds the share of margin errors and of support vectors.
_target_: svmbench.learning.formulations.NuSVC
nu: 0.5
