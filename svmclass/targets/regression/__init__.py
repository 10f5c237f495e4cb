"""The regression target: a continuous value, such as an age or a symptom score.

The package holds its labels, outcome, method (`least_squares`) and result, and the text of its
report.
"""
