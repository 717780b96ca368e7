_target_: svmbench.solvers.subgradient.Subgradient
