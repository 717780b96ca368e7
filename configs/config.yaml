# Every key and its default. A list sweeps.

solver: [smo, cvxopt, osqp, subgradient]  # a file in solver/, or FILE.py:Class
kernel: rbf            # a file in kernel/, or FILE.py:function
svm: c_svc             # or nu_svc, one_class, epsilon_svr, nu_svr
C: 1                   # inf is the hard margin; 100/n divides by the training rows
lambda: null           # in place of C, which is 1/(2 lambda)
multiclass: ovo        # or ovr, for more than two classes

data: breast_cancer    # a path, a built-in name, or a file name in $SVMBENCH_DATA
test: null             # a test file, or the share of rows to hold out
cv: null               # a number of stratified folds
scale: none            # standard or minmax, fitted on the training rows
subsample: null        # stratified rows to keep
seed: 0                # seeds splits, generated data and solvers
solver_seed: null      # seeds the solver alone; null is seed

label: null            # the label column, by name or position from 0
positive: null         # the label that counts as +1
drop: null             # columns to leave out, as [a,b]
categorical: null      # columns to turn into one indicator a value, as [a,b], or auto
verbatim: null         # columns of categories or labels in which NA is a value and case counts
missing: refuse        # drop leaves out the rows with a missing value; impute fills it in
encoding: utf-8        # of a text file
header: null           # true or false, where a table leaves that open
decimal: null          # point or comma, likewise
text: null             # the column that kernel=string reads
weight: null           # a column of row weights
class_weight: null     # balanced, or a weight a label, as {yes:5,no:1}

gap_tol: 1.0e-6        # a run stops once every tolerance that is set holds
kkt_tol: null          # LIBSVM's measure
time_limit: 300        # seconds a run
max_iter: null         # null leaves it to the solver
memory_limit: null     # such as 4GB; null is half of what is free

repeats: 1             # timing repeats
reuse: false           # share Gram matrices, and warm-start along C
metrics: null          # scikit-learn scorers or FILE.py:function, as [f1,roc_auc]
trace: auto            # record convergence: true, false, or auto for when it is cheap

jobs: 1                # runs at once on this machine; -1 is one a core
threads: null          # for each run; null is cores / jobs
cluster: null          # the address of a Dask scheduler
debug: false           # solve in this process, for breakpoint() and profilers

experiment: null       # a named study, a YAML file of these keys, or a study's folder
data_help: null        # where the data comes from, shown if a file is absent
description: null      # free text for the report
output: null           # the study's folder; null is outputs/DATE/TIME
report: false          # write report.html at the end
