"""The public scikit-learn estimators, which wrap `fitting` and `preprocessing`.

They are the classifiers `RethresholdedSVC`, `SpanSVC` and `BalancedEnsembleSVC`, the regressor
`LeastSquaresSVR`, the selector `ForwardRanker` and the transformer `ComBat`. The modules
`contract`, `kernel_input` and `site_column` hold the input handling that they share.
"""
