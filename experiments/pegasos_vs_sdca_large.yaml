defaults: [pegasos_vs_sdca, _self_]
description: >-
  Two stochastic methods against three others on public data, for l = 0.001, 0.0001 and 0.00001.
data_help: >-
  set SVMBENCH_DATA to a folder, and let `python -m svmbench.experiments.benchmarks.prepare FOLDER`
  tell you what to put there
data: [a9a.bz2, ijcnn1.bz2]
scale: none
C: [1e3/n, 1e4/n, 1e5/n]
max_iter: 300
