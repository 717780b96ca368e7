description: The Gaussian kernel to LIBSVM's usual tolerance, beside the peers at their best settings.
data_help: >-
  set SVMBENCH_DATA to a folder, and let `python -m svmbench.experiments.benchmarks.prepare FOLDER`
  tell you what to put there
solver:
  - auto
  - {name: onedal, precision: float32}
  - {name: onedal, precision: float64}
  - libsvm
kernel: rbf
kkt_tol: 1.0e-3
gap_tol: null
time_limit: 900
trace: false
repeats: 3
# A peer needs 20 s or more on the cases that run once.
cases:
  - {data: a9a.bz2, C: 1, kernel.gamma: 1/123, repeats: 1}
  - {data: a9a.bz2, C: 32, kernel.gamma: 1/128, repeats: 1}
  - {data: w8a.bz2, C: 8, kernel.gamma: 1/32}
  - {data: ijcnn1.bz2, C: 32, kernel.gamma: 2}
  - {data: magic.npz, C: 10, kernel.gamma: 0.1}
  - {data: fashion10k.npz, C: 10, kernel.gamma: 3.0e-7}
  - {data: covtype50k.npz, C: 32, kernel.gamma: 32, repeats: 1}
  - {data: reuters.bz2, C: 10, kernel.gamma: 1}
