"""Fitting and tuning models on arrays, from the training subjects alone.

There are three models: the re-thresholded SVM (`rethreshold`, with `shared` for nested
leave-one-out), the balanced ensemble (`ensemble`, with `span` and `ranking`) and the least-squares
SVM (`least_squares`). Each ends in a `Rule`, which scores new subjects. The other modules hold what
they share: the grid of candidates, inner folds, thresholds, sigmoids and the baseline models.
"""
