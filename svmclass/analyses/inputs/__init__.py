"""Reading and checking the inputs of a run, before any model is fitted or applied.

``read`` turns the cohort's table and the options into subjects, labels and files, and
``new_subjects`` does so for a saved model. ``audit`` then warns of features that look wrong.
"""
