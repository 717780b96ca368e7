_target_: svmbench.solvers.auto.Auto
