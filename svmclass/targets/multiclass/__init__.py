"""The multiclass target: three or more classes, told apart by an SVM for each pair.

The package holds its labels, outcome, method (`pairwise`) and result, and the text of its report.
"""
