"""The permutation test of a cross-validation, with its null distribution and p-values."""
