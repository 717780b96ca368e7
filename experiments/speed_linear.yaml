description: >-
  The linear kernel: ours to a gap of 1e-6, and LIBLINEAR as it is usually run, at its tolerance of
  1e-3 with up to 20,000 passes. LIBLINEAR penalises the bias, so judge it by its objective.
data_help: >-
  set SVMBENCH_DATA to a folder, and let `python -m svmbench.experiments.benchmarks.prepare FOLDER`
  tell you what to put there
data: [magic.npz, ijcnn1.bz2, a9a.bz2]
kernel: linear
C: [1, 100]
trace: false
repeats: 3
cases:
  - {solver: [auto, cvxopt]}
  - {solver: liblinear, kkt_tol: 1.0e-3, gap_tol: null}
