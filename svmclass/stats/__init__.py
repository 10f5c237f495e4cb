"""Statistics for estimating a model's performance without leakage.

The package holds the outer cross-validation folds, the `Outcome` base class, baselines, permutation
tests and reports on confounds. `metrics` has the measures of performance and their intervals, and
`maps` the mass-univariate tests of each feature.
"""
