_target_: svmbench.solvers.cvxopt_primal.Cvxopt
