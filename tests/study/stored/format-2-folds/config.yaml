solver:
  name: smo
  _target_: svmbench.solvers.smo.SMO
  selection: platt
  cache_mb: 1000
kernel:
  name: rbf
  _target_: svmbench.kernels.functions.Gaussian
  gamma: null
  sigma: null
svm:
  name: c_svc
  _target_: svmbench.learning.formulations.CSVC
  loss: hinge
  bias: free
C:
- 0.1
- 10.0
lambda: null
multiclass: ovo
data: shop.csv
test: null
cv: 2
scale: standard
subsample: null
seed: 0
solver_seed: null
label: null
positive: null
drop: null
categorical:
- town
verbatim: null
missing: refuse
encoding: utf-8
header: null
decimal: null
text: null
weight: null
class_weight: null
gap_tol: 1.0e-06
kkt_tol: null
time_limit: 300.0
max_iter: null
memory_limit: null
repeats: 1
reuse: false
metrics: []
trace: true
threads: null
data_help: null
description: null
jobs: 1
report: false
