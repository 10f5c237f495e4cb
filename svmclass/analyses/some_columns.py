"""A study's method on some of its table columns, without its other features."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from svmclass.analyses.study import Study
from svmclass.io.names import find_name
from svmclass.svm.preprocessing.fold import Sample
from svmclass.targets.method import Method, Problem


def only_columns(sample: Sample, names: Sequence[str]) -> Sample:
    """Return a sample with the table columns of these names as its only features."""
    assert sample.table is not None
    position_of = {name: position for position, name in enumerate(sample.table.names)}
    table = sample.table.pick([position_of[name] for name in names])
    return replace(sample, gram=None, table=table, source_grams={}, mixtures={})


def method_for_part(study: Study, problem: Problem, n_features: int) -> Method[Any, Any]:
    """Return the study's method, with the settings that a run of just this problem would have."""
    table = problem.sample.table
    keep = tuple(name for name in study.options.keep if table and find_name(name, table.names))
    is_wide = n_features >= problem.outcome.size
    method = study.method.from_options(replace(study.options, keep=keep), table, is_wide)
    return method.for_problem(problem)
