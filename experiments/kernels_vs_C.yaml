description: The four reference solvers on three kernels, from a soft margin to a nearly hard one.
solver: [smo, cvxopt, osqp, subgradient]
kernel: [linear, poly, rbf]
C: geomspace(0.01, 100, 5)
trace: true
