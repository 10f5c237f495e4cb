"""The kinds of thing that svmclass can predict: binary, multiclass and regression targets.

Each has a subpackage with its labels, outcome, methods, result and text. The modules here hold
their base classes, and `registry` lists them.
"""
