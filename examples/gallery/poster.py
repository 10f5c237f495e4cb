"""Tell 11 simulated patients from 23 controls by their cortical thickness."""

from simulated import thickness_cohort

import svmclass

thickness_cohort()
results = svmclass.rethreshold(
    "participants.tsv",
    label="diagnosis",
    positive="AD",
    images="thickness/{subject}_{hemi}.mgh",
    permutations=199,
    out="poster",
)
print(results)
