"""The steps from features to kernels, and from fitted coefficients back to scores.

- `gram`: linear Gram matrices, centring, distances and the RBF kernel.
- `residuals`: the regression of confounds out of features or out of their Gram matrix.
- `equal_noise`, and `adjusted_rbf` with `cells`: what a linear and an RBF kernel need beyond that
  regression, to keep the confounds out of the scores.
- `centring`: the weights of grouped subjects in a model's mean score.
- `mixtures`: the weightings of several sources of features.
- `expansion`: fitted decision functions, and the subjects that they score.
- `donors`: the values that stand in for a new subject's missing predictors.

In shapes, n and m count subjects, d counts features, and q counts the columns of the confounds'
design matrix.
"""
