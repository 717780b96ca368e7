_target_: svmbench.solvers.peers.libsvm.Libsvm
layout: auto  # or dense, csr
