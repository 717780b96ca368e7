description: >-
  Two stochastic methods against three others on the linear SVM with a penalised bias, which
  minimises (l/2) |w|^2 plus the mean loss, for l = 0.1, 0.01 and 0.001.
data: [breast_cancer, digits]
scale: minmax
test: 0.2
kernel: linear
svm.bias: penalised
C: [10/n, 100/n, 1000/n]
solver_seed: range(5)
max_iter: 1000
threads: 1
metrics: [accuracy]
report: true
cases:
  - svm.loss: hinge
    solver: ["pegasos.py:Pegasos", "sdca.py:SDCA", subgradient, liblinear, auto]
  - svm.loss: squared_hinge
    solver: ["sdca.py:SDCA", subgradient, liblinear, auto]
