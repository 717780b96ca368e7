# Novelty detection on unlabelled rows, of which a share of at most nu are outliers.
_target_: svmbench.learning.formulations.OneClass
nu: 0.5
