"""Mass-univariate tests: a t statistic for each feature, with family-wise corrected p-values.

`effects` sets up the regression, `skew` shrinks t where errors are skewed, `nulls` resamples the
residuals, `clusters` joins neighbouring features, and `family_wise` runs the whole test.
"""
