_target_: svmbench.solvers.newton.Newton
