_target_: svmbench.solvers.peers.liblinear.Liblinear
layout: auto  # or dense, csr
