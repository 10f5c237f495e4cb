"""The binary target: two classes, or an event by a horizon.

The package holds its labels, outcome and result, its two methods (`rethreshold` and `ensemble`),
the public `nested_cv`, and the text and plots of its report.
"""
