_target_: svmbench.solvers.block_smo.BlockSMO
working_set: null
precision: mixed
