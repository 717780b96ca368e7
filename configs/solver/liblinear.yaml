_target_: svmbench.solvers.peers.liblinear.Liblinear
layout: auto  # or dense, csr
method: auto  # or dual, primal (the squared loss only)
