"""Support vector machines on arrays, with no knowledge of files, cohorts or reports.

Each part imports only from those above it in this list:

- `factored`: Gram matrices that are not formed until they are needed.
- `solvers`: the optimisers, and exact leave-out scores.
- `kernels`: Gram matrices, the removal of confounds from them, and decision functions.
- `preprocessing`: the steps that are fitted on a fold's training subjects.
- `fitting`: the tuning and fitting of each method on one training set.
- `estimators`: those methods as scikit-learn estimators.
"""
