_target_: svmbench.solvers.osqp_dual.Osqp
