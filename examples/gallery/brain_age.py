"""Predict age from simulated grey-matter images that are in memory."""

from simulated import ageing_cohort

import svmclass

table, scans = ageing_cohort()
results = svmclass.regress(table, target="age", images=scans, cv=5, permutations=99, out="age")
print(results)
print(results.predictions[["subject", "truth", "predicted", "corrected_gap"]].head().round(1))
