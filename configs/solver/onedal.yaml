_target_: svmbench.solvers.peers.onedal.Onedal
precision: float64  # or float32
layout: auto  # or dense, csr
