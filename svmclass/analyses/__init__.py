"""The analyses that a run can include, with one subpackage for each.

In a subpackage, ``analysis.py`` declares the options, inputs and outputs, ``run.py`` does the
computation, and the text and sections modules write its part of the report. The base class is in
`svmclass.analyses.analysis`, and the list of all analyses is in `svmclass.analyses.registry`.
"""
