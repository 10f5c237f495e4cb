"""The mass-univariate map of each feature's association with the target, given the confounds."""
