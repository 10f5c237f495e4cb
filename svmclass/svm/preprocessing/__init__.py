"""Preprocessing that is fitted on training subjects alone, and then applied to everyone.

`coding` turns table columns into features, and `alignment` matches new subjects' columns to them.
`confounds` builds the design matrix of the confound regression. `step` defines a fitted piece of
preprocessing and `registry` lists them; `harmonisation`, by `combat`, is one. `fold` and `stepped`
put all this together for one training set.
"""
